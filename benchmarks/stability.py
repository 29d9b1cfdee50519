"""How far the pooled DER moves when the audio is shifted in time or encoded anew.

Run it as `benchmarks/run.sh stability FOLDER...`, on labelled data folders.
"""

import argparse
import io
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.accuracy import COLLAR, PEER_RATE
from crossdiar import Diarizer
from crossdiar.core.turns import Turn
from crossdiar.data.audio import read_audio
from crossdiar.data.layouts import open_folder
from crossdiar.scoring.der import Errors, diarization_errors

# The seconds of silence that are put in front, and the format.
VERSIONS = [*((0, name) for name in ("WAV", "MP3", "OGG")), *((seconds, "WAV") for seconds in (0.7, 2.2, 3.6, 5))]


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run.sh stability", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--model", default="large")
    args = parser.parse_args()
    diarize, totals = Diarizer.load(args.model), dict.fromkeys(VERSIONS, Errors())
    for folder in map(open_folder, args.folders):
        for name, regions in folder.labelled_regions().items():
            samples = read_audio(folder.audio[name], PEER_RATE)[0].clip(-1, 1)
            for shift, container in VERSIONS:
                shifted = np.pad(samples, (round(shift * PEER_RATE), 0))
                soundfile.write(file := io.BytesIO(), shifted, PEER_RATE, format=container)
                turns = [
                    Turn(max(start - shift, 0), end - shift, who) for start, end, who in diarize(file) if end > shift
                ]
                errors = diarization_errors({name: folder.turns[name]}, {name: turns}, {name: regions}, COLLAR)
                totals[shift, container] += errors[name]
    for (shift, container), total in totals.items():
        print(f"{container}, {shift:g} s later: DER {total.der:.2f}")


if __name__ == "__main__":
    main()
