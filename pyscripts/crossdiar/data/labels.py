"""Decide what a folder's files say about who speaks when."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.turns import Turn
from crossdiar.data.folder import DataFolder
from crossdiar.data.rttm import read_rttm

ROUNDING_SECONDS = 0.02  # by which a segment that means a whole recording may miss its ends


def read_references(paths: Iterable[Path]) -> dict[str, list[Turn]]:
    """Files may repeat each other, but not disagree: a system's output beside the reference must not join it."""
    turns: dict[str, list[Turn]] = {}
    origins: dict[str, Path] = {}
    for path in paths:
        for name, its_turns in read_rttm(path).items():
            origins.setdefault(name, path)
            if turns.setdefault(name, its_turns) != its_turns:
                raise CrossdiarError(f"{origins[name]} and {path} label {name} differently; move one of them away")
    return turns


def covers_recording(turns: Sequence[Turn], seconds: float) -> bool:
    return all(start <= ROUNDING_SECONDS and end >= seconds - ROUNDING_SECONDS for start, end, _ in turns)


def speakers_in(turns: Iterable[Turn]) -> set[str]:
    return {turn.speaker for turn in turns}


def as_arrays(turns: Sequence[Turn]) -> tuple[np.ndarray, np.ndarray]:
    """Each turn's start and end, and the number of its speaker."""
    speakers = np.unique([turn.speaker for turn in turns], return_inverse=True)[1]
    return np.reshape([turn[:2] for turn in turns], (-1, 2)), speakers


def adopt_segments(
    folder: DataFolder,
    segments: Mapping[str, list[Turn]],
    seconds: Mapping[str, float],
    with_several_speakers: Collection[str] = (),
) -> None:
    """Take Kaldi's segments or lhotse's supervisions as labels, where they say both who speaks and when.

    Speech regions do not say who: their speaker is the recording's id, or is the only one in a recording that is
    among those `with_several_speakers`. Segments that are whole recordings do not say when.
    """
    folder.shared_speaker_ids = True
    timed = not all(covers_recording(turns, seconds.get(name, float("inf"))) for name, turns in segments.items())
    for name, turns in segments.items():
        speakers = speakers_in(turns)
        if len(speakers) == 1 and name in with_several_speakers:
            continue
        if timed and speakers != {name}:
            folder.turns[name] = sorted(turns)
        elif len(speakers) == 1:
            folder.speakers[name] = turns[0].speaker
