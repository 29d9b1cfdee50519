"""The data commands on very many files, and on a very long one. See docs/data.md."""

from pathlib import Path

import numpy as np

from benchmarks.diarization import RATE, synthetic_talk, write_looped
from benchmarks.harness import CROSSDIAR, Comparison, peak_of
from crossdiar.core.turns import Turn
from crossdiar.data.audio import encode
from crossdiar.data.rttm import write_rttm

SPEAKERS, FILES_EACH, TURNS_EACH = 1000, 100, 4
LIMIT_SECONDS = 120
COMMANDS = {
    "prepare, 100,000 files": "prepare {at}/many {at}/prepared",
    "split, 100,000 files": "split {at}/prepared {at}/parts",
    "pack speech, 100,000 files": "pack speech {at}/many {at}/bank",
    "prepare, six hours": "prepare {at}/long {at}/long-prepared",
    "pack speech, six hours": "pack speech {at}/long {at}/long-bank",
    "fbank, six hours": "fbank {at}/long-prepared {at}/long-fbank",
    "wav, six hours": "wav {at}/long/speaker/talk.wav",
}


def measure(work: Path, _device: str) -> list[Comparison]:
    at, (samples, _) = work / "limits", synthetic_talk(seconds=60)
    (at / "long" / "speaker").mkdir(parents=True)
    write_looped(at / "long" / "speaker" / "talk.wav", samples, minutes=360)
    _write_many(at / "many", samples[:RATE])
    results = []
    for job, line in COMMANDS.items():
        seconds, megabytes = peak_of(
            "env", "OMP_NUM_THREADS=1", *CROSSDIAR, *(word.format(at=at) for word in line.split())
        )
        details = {"limit_seconds": LIMIT_SECONDS, "megabytes": megabytes}
        results.append(Comparison(job, "", seconds, None, None, "exits with 0", details))
    return results


def _write_many(folder: Path, second: np.ndarray) -> None:
    """Each speaker's files are links to one, to spare the disk."""
    turns, names = [Turn(n / TURNS_EACH, (n + 0.9) / TURNS_EACH, "A") for n in range(TURNS_EACH)], []
    for speaker in range(SPEAKERS):
        first, *others = files = [folder / f"s{speaker}" / f"s{speaker}-{n}.wav" for n in range(FILES_EACH)]
        first.parent.mkdir(parents=True)
        first.write_bytes(encode(second, RATE))
        for file in others:
            file.hardlink_to(first)
        names += [file.stem for file in files]
    write_rttm(folder / "labels.rttm", dict.fromkeys(names, turns))
