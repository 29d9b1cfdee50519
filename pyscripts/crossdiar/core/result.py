"""What diarizing a recording gives."""

import copy
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple, Self

import numpy as np

from crossdiar.core.activity import bridge, runs
from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.turns import Cue, Turn

POSTERIOR_RATE = 10  # rows a second, whatever the model's own frame rate
SHORTEST_TURN_SECONDS = 0.001  # what an RTTM can hold


def turns_of(spans: Mapping[str, np.ndarray]) -> list[Turn]:
    """Each speaker's starts and ends in seconds, (turns, 2) -> all the turns in time order."""
    turns = (Turn(start, end, name) for name, own in spans.items() for start, end in own.tolist())
    return sorted(turn for turn in turns if turn.end - turn.start >= SHORTEST_TURN_SECONDS)


def seconds_within(stretches: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """How much of sorted stretches that do not overlap, (stretches, 2), lies in each span, (spans, 2) -> (spans,)."""
    if not len(stretches):
        return np.zeros(len(spans))
    so_far = np.append(0, np.diff(stretches).cumsum().repeat(2)[:-1])
    return np.diff(np.interp(spans, stretches.ravel(), so_far))[:, 0]


def numbered_speakers(taken: Collection[str] = ()) -> Iterator[str]:
    """The labels of speakers who are not enrolled. An enrolled person may be called `speaker1` too."""
    return (label for number in count(1) if (label := f"speaker{number}") not in taken)


class Statistics(NamedTuple):
    seconds: float  # of talk
    share: float  # of all the speakers' seconds
    turns: int
    overlap_seconds: float  # in which someone else talks too


class Diarization(list[Turn]):
    """A recording's turns, in time order. `posteriors` has a row for each 100 ms and a column for each speaker."""

    def __init__(self, turns: Sequence[Turn], speakers: Sequence[str], posteriors: np.ndarray, seconds: float) -> None:
        super().__init__(turns)
        self.speakers, self.posteriors, self.seconds = list(speakers), posteriors, seconds
        self.model: dict[str, str | None] = {}  # the `segmentation` and the `embedding` that made it
        self.embeddings: dict[str, np.ndarray] = {}  # each speaker's, of length 1, if the model has an embedding
        self.enrolled: list[str] = []  # the speakers who have an enrolled person's name
        self.channels: dict[str, int] = {}  # each speaker's, counted from 1, where the channels are the speakers
        self.cues: list[Cue] | None = None  # who said what, once there is a transcript

    def spans(self) -> dict[str, np.ndarray]:
        """Each speaker's starts and ends, (turns, 2)."""
        spans: dict[str, list[tuple[float, float]]] = {speaker: [] for speaker in self.speakers}
        for start, end, speaker in self:
            spans[speaker].append((start, end))
        return {speaker: np.array(own, float).reshape(-1, 2) for speaker, own in spans.items()}

    def overlaps(self) -> np.ndarray:
        """The stretches in which two or more talk, (stretches, 2)."""
        starts, ends = np.sort(np.array([turn[:2] for turn in self], float).reshape(-1, 2), axis=0).T
        starts, ends = starts[1:], ends[:-1]
        return bridge(np.stack([starts, ends], axis=1)[starts < ends], 0)

    def statistics(self) -> dict[str, Statistics]:
        overlaps, total = self.overlaps(), sum(end - start for start, end, _ in self)
        return {
            speaker: Statistics(
                seconds := float(np.diff(own).sum()),
                seconds / total,
                len(own),
                float(seconds_within(overlaps, own).sum()),
            )
            for speaker, own in self.spans().items()
        }

    def renamed(self, names: Mapping[str, str]) -> Self:
        """A copy in which these speakers have new names. No two may end up with the same one."""
        new = {speaker: names.get(speaker, speaker) for speaker in self.speakers}
        if len(set(new.values())) < len(new):
            raise CrossdiarError(f"two speakers would have one name: {some_of(new.values(), len(new))}")
        result = copy.copy(self)
        result[:] = sorted(Turn(start, end, new[speaker]) for start, end, speaker in self)
        result.speakers, result.enrolled = list(new.values()), [new[speaker] for speaker in self.enrolled]
        result.embeddings = {new[speaker]: embedding for speaker, embedding in self.embeddings.items()}
        result.channels = {new[speaker]: channel for speaker, channel in self.channels.items()}
        result.cues = self.cues and [cue._replace(speaker=cue.speaker and new[cue.speaker]) for cue in self.cues]
        return result

    def confidence(self, turn: Turn) -> float:
        """The speaker's mean posterior over the turn. It ranks turns, and is not a calibrated probability."""
        first = min(round(turn.start * POSTERIOR_RATE), len(self.posteriors) - 1)
        last = max(round(turn.end * POSTERIOR_RATE), first + 1)
        return float(self.posteriors[first:last, self.speakers.index(turn.speaker)].mean())

    def exclusive(self) -> list[Turn]:
        """One speaker at a time, as a transcript needs: an overlap goes to the likelier one."""
        rows = np.arange(len(self.posteriors)) / POSTERIOR_RATE
        edges = np.union1d(rows, [time for turn in self for time in turn[:2]])
        middles = (edges[:-1] + edges[1:]) / 2
        row_of = np.searchsorted(rows, middles) - 1
        chosen, highest = np.full(len(middles), -1), np.full(len(middles), -1.0)
        for start, end, speaker in self:
            inside, column = slice(*np.searchsorted(middles, (start, end))), self.speakers.index(speaker)
            posteriors = self.posteriors[row_of[inside], column]
            chosen[inside][posteriors > highest[inside]] = column
            highest[inside] = np.maximum(highest[inside], posteriors)
        return turns_of({name: edges[runs(chosen == column)] for column, name in enumerate(self.speakers)})
