"""Lend this process the k2 of another Python, such as that of .ci/setup_k2.sh, where none fits its own torch.

Run as a script, this is the other side, which takes settings and activities on standard input.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

import numpy as np

from crossdiar.pipeline import fsa


@contextmanager
def k2_of(python: str) -> Iterator[None]:
    env = os.environ | {"PYTHONPATH": str(Path(fsa.__file__).parents[2])}
    with subprocess.Popen([python, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as other:

        def best_activity(posteriors: np.ndarray, *settings: float) -> np.ndarray:
            assert other.stdin and other.stdout
            other.stdin.write(json.dumps([posteriors.shape, *settings]).encode() + b"\n")
            other.stdin.write(posteriors.astype(np.float32).tobytes())
            other.stdin.flush()
            return np.frombuffer(other.stdout.read(posteriors.size), bool).reshape(posteriors.shape)

        sys.modules["k2"] = ModuleType("k2")  # so that it counts as installed
        try:
            with patch("crossdiar.pipeline.binarization.best_activity", best_activity):
                yield
        finally:
            del sys.modules["k2"]


if __name__ == "__main__":
    while line := sys.stdin.buffer.readline():
        (frames, speakers), *settings = json.loads(line)
        values = np.frombuffer(sys.stdin.buffer.read(4 * frames * speakers), np.float32).reshape(frames, speakers)
        sys.stdout.buffer.write(fsa.best_activity(values, *settings).tobytes())
        sys.stdout.buffer.flush()
