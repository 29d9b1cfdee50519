"""Speaker turns, and the RTTM files that hold them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from crossdiar.files import read_text, write_lines


class Turn(NamedTuple):
    start: float
    end: float
    speaker: str


def read_rttm(*paths: Path) -> dict[str, list[Turn]]:
    """Each recording's turns, in time order."""
    turns: dict[str, list[Turn]] = {}
    for path in paths:
        for fields in map(str.split, read_text(path).splitlines()):
            if fields and fields[0] == "SPEAKER":
                start = float(fields[3])
                turns.setdefault(fields[1], []).append(Turn(start, start + float(fields[4]), fields[7]))
    return {recording: sorted(its_turns) for recording, its_turns in turns.items()}


def rttm_lines(turns: Mapping[str, Sequence[Turn]]) -> Iterator[str]:
    for recording in sorted(turns):
        for start, end, speaker in sorted(turns[recording]):
            duration = round(end, 3) - round(start, 3)
            yield f"SPEAKER {recording} 1 {start:.3f} {duration:.3f} <NA> <NA> {speaker} <NA> <NA>"


def write_rttm(path: Path, turns: Mapping[str, Sequence[Turn]]) -> None:
    write_lines(path, rttm_lines(turns))
