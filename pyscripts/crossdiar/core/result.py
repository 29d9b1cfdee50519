"""What diarizing a recording gives."""

from collections.abc import Mapping, Sequence

import numpy as np

from crossdiar.core.activity import runs
from crossdiar.core.turns import Turn

POSTERIOR_RATE = 10  # rows a second, whatever the model's own frame rate
SHORTEST_TURN_SECONDS = 0.001  # what an RTTM can hold


def turns_of(spans: Mapping[str, np.ndarray]) -> list[Turn]:
    """Each speaker's starts and ends in seconds, (turns, 2) -> all the turns in time order."""
    turns = (Turn(start, end, name) for name, own in spans.items() for start, end in own.tolist())
    return sorted(turn for turn in turns if turn.end - turn.start >= SHORTEST_TURN_SECONDS)


class Diarization(list[Turn]):
    """A recording's turns, in time order. `posteriors` has a row for each 100 ms and a column for each speaker."""

    def __init__(self, turns: Sequence[Turn], speakers: Sequence[str], posteriors: np.ndarray, seconds: float) -> None:
        super().__init__(turns)
        self.speakers, self.posteriors, self.seconds = list(speakers), posteriors, seconds
        self.model: dict[str, str | None] = {}  # the `segmentation` and the `embedding` that made it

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
