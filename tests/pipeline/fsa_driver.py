"""Decode each array of an .npz into another, in a Python that has k2.

usage: fsa_driver.py IN.npz OUT.npz LEAST_SPEECH LEAST_GAP SWITCH_COST THRESHOLD
       fsa_driver.py IN.npz OUT.npz SETTINGS.json    those four for each array, by its name
"""

import json
import sys
from pathlib import Path

import numpy as np

from crossdiar.pipeline.fsa import best_activity


def main(source: str, target: str, *words: str) -> None:
    arrays = np.load(source)
    if len(words) == 1:
        settings = json.loads(Path(words[0]).read_text())
    else:
        settings = dict.fromkeys(arrays, (int(words[0]), int(words[1]), float(words[2]), float(words[3])))
    np.savez(target, **{name: best_activity(arrays[name], *settings[name]) for name in arrays})


if __name__ == "__main__":
    main(*sys.argv[1:])
