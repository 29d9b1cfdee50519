"""What diarizing a recording gives."""

from collections.abc import Mapping, Sequence

import numpy as np

from crossdiar.core.activity import paint, runs
from crossdiar.core.turns import Turn
from crossdiar.models.eend import OUTPUTS_PER_SECOND

SHORTEST_TURN_SECONDS = 0.001  # what an RTTM can hold


def turns_of(stretches: Mapping[str, np.ndarray], seconds: float) -> list[Turn]:
    """From each speaker's stretches of frames."""
    spans = {name: (own / OUTPUTS_PER_SECOND).clip(max=seconds).tolist() for name, own in stretches.items()}
    turns = (Turn(start, end, name) for name, own in spans.items() for start, end in own)
    return sorted(turn for turn in turns if turn.end - turn.start >= SHORTEST_TURN_SECONDS)


class Diarization(list[Turn]):
    """A recording's turns, in time order. `posteriors` has a row for each 100 ms and a column for each speaker."""

    def __init__(self, turns: Sequence[Turn], speakers: Sequence[str], posteriors: np.ndarray, seconds: float) -> None:
        super().__init__(turns)
        self.speakers, self.posteriors, self.seconds = list(speakers), posteriors, seconds

    def confidence(self, turn: Turn) -> float:
        """The speaker's mean posterior over the turn. It ranks turns, and is not a calibrated probability."""
        first = round(turn.start * OUTPUTS_PER_SECOND)
        last = max(round(turn.end * OUTPUTS_PER_SECOND), first + 1)
        return float(self.posteriors[first:last, self.speakers.index(turn.speaker)].mean())

    def exclusive(self) -> list[Turn]:
        """One speaker at a time, as a transcript needs: an overlap goes to the likelier one."""
        if not self:
            return []
        starts, ends = np.array([turn[:2] for turn in self]).T * OUTPUTS_PER_SECOND
        columns = np.array([self.speakers.index(turn.speaker) for turn in self])
        active = paint(starts, np.ceil(ends - 1e-6), columns, self.posteriors.shape)
        owners = np.where(active.any(1), np.where(active, self.posteriors, -1).argmax(1), -1)
        return turns_of({name: runs(owners == column) for column, name in enumerate(self.speakers)}, self.seconds)
