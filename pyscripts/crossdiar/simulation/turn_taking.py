"""How people take turns: measured from real labels for SC to imitate, and from mixtures to see that it did."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crossdiar.core.activity import bridge
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.turns import Turn
from crossdiar.data.rttm import read_rttm

LONGEST_GAP_SECONDS = 7


@dataclass(frozen=True)
class TurnTaking:
    """Every gap under seven seconds, by kind. Drawing from these lists is drawing from their histograms."""

    own_pauses: np.ndarray
    change_pauses: np.ndarray
    overlaps: np.ndarray
    turn_seconds: float
    overlap_share: float  # of the time when anyone talks
    silence_share: float  # of the time from the first turn to the last
    conversations: list[list[Turn]]  # those that were measured

    @property
    def pause_share(self) -> float:
        """Of the changes of speaker, those that are pauses."""
        return len(self.change_pauses) / max(len(self.change_pauses) + len(self.overlaps), 1)


def measure_turn_taking(recordings: Iterable[Sequence[Turn]]) -> TurnTaking:
    own_pauses, change_pauses, overlaps, lengths = [], [], [], []
    seconds = np.zeros(3)  # with no speaker, one, and more
    conversations = [without_self_overlap(turns) for turns in recordings if turns]
    for turns in conversations:
        _, floor_end, floor_holder = turns[0]
        for start, end, speaker in turns[1:]:
            if speaker == floor_holder:
                own_pauses.append(start - floor_end)
            elif start >= floor_end:
                change_pauses.append(start - floor_end)
            else:
                overlaps.append(min(end, floor_end) - start)
            if end > floor_end:
                floor_end, floor_holder = end, speaker
        edges = np.array([turn[:2] for turn in turns])
        lengths += (edges[:, 1] - edges[:, 0]).tolist()
        order = edges.ravel().argsort(kind="stable")
        talking = np.cumsum(1 - 2 * (order % 2))[:-1]
        seconds += np.bincount(talking.clip(0, 2), np.diff(edges.ravel()[order]), minlength=3)
    own, change, overlap = (
        gaps[gaps < LONGEST_GAP_SECONDS] for gaps in map(np.array, (own_pauses, change_pauses, overlaps))
    )
    speech, span = max(seconds[1:].sum(), 1e-9), max(seconds.sum(), 1e-9)
    turn_seconds = sum(lengths) / max(len(lengths), 1)
    return TurnTaking(own, change, overlap, turn_seconds, seconds[2] / speech, seconds[0] / span, conversations)


def without_self_overlap(turns: Sequence[Turn]) -> list[Turn]:
    by_speaker: dict[str, list[tuple[float, float]]] = {}
    for start, end, speaker in sorted(turns):
        by_speaker.setdefault(speaker, []).append((start, end))
    merged = ((speaker, bridge(np.array(spans), -1e-6).tolist()) for speaker, spans in by_speaker.items())
    return sorted(Turn(start, end, speaker) for speaker, spans in merged for start, end in spans)


def read_turn_taking(path: Path) -> TurnTaking:
    statistics = measure_turn_taking(read_rttm(path).values())
    if not len(statistics.change_pauses) + len(statistics.overlaps):
        raise CrossdiarError(f"{path}: has no change of speaker, so SC cannot learn turn-taking from it; use SM")
    return statistics
