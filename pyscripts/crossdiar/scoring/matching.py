"""Pair reference and system speakers one to one, for the greatest total weight.

scipy's solver takes longer to import than a hundred hours take to score, and wants a full matrix. This is the same
method (shortest augmenting paths), over only the pairs who ever talk at once.
"""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from crossdiar.core.errors import CrossdiarError
from crossdiar.scoring.spans import Spans, intersect
from crossdiar.scoring.timeline import Timeline

# Only a search through more speakers than this can make the time grow faster than the input, so those have a limit.
LONG_SEARCH = 100
MAX_PAIRS_IN_LONG_SEARCHES = 3_000_000


class SpeakerPairs(NamedTuple):
    """The pairs of a reference and a system speaker who talk at once."""

    reference: np.ndarray
    system: np.ndarray
    ticks: np.ndarray
    spans: Spans  # when they do; each belongs to a pair


def overlapping_pairs(timeline: Timeline) -> SpeakerPairs:
    shared, system_speaker = intersect(timeline.reference.turns, timeline.system.turns)
    system_speakers = max(len(timeline.system.recording_of), 1)
    codes, pair = np.unique(shared.owner * system_speakers + system_speaker, return_inverse=True)
    reference, system = np.divmod(codes, system_speakers)
    return SpeakerPairs(reference, system, np.bincount(pair, shared.length), shared._replace(owner=pair))


def best_matching(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Tell which of some weighted (row, column) pairs are in the heaviest set that repeats no row and no column."""
    options: dict[int, dict[int, float]] = {}
    # With the heaviest first, few rows have to move later.
    order = np.argsort(-weights, kind="stable")
    for row, column, weight in zip(rows[order].tolist(), columns[order].tolist(), weights[order].tolist(), strict=True):
        if row not in options:
            options[row] = {~row: 0.0}  # a column of its own, which stands for no partner
        options[row][column] = weight
    assignment = _Assignment(options)
    for row in options:
        assignment.add(row)
    return np.array([assignment.column_of[row] for row in rows.tolist()]) == columns


class _Assignment:
    """The Hungarian method, a row at a time. `price` has the columns' dual variables.

    Every row that has been added holds the column for which its weight less the price is highest.
    """

    def __init__(self, options: dict[int, dict[int, float]]) -> None:
        self.options = options
        self.column_of: dict[int, int] = {}
        self.row_of: dict[int, int] = {}
        self.price: dict[int, float] = {}
        self.pairs_left = MAX_PAIRS_IN_LONG_SEARCHES

    def add(self, new_row: int) -> None:
        """Find the chain of moves to a free column that loses least (Dijkstra's method), and make them."""
        reached: dict[int, tuple[float, int]] = {}  # for each column: the loss on the way, and who would take it
        queue: list[tuple[float, bool, int, int]] = []
        row, loss = new_row, 0.0
        while True:
            for column, weight in self.options[row].items():
                if column not in reached:
                    heappush(queue, (loss + self.price.get(column, 0.0) - weight, column in self.row_of, column, row))
            loss, taken, column, row = heappop(queue)  # in a tie a free column comes first, and ends the search
            while column in reached:
                loss, taken, column, row = heappop(queue)
            reached[column] = loss, row
            if not taken:
                break
            row = self.row_of[column]
            loss += self.options[row][column] - self.price[column]
            if len(reached) > LONG_SEARCH:
                self._spend(len(self.options[row]))

        for visited, (its_loss, _) in reached.items():
            self.price[visited] = self.price.get(visited, 0.0) + loss - its_loss
        while True:
            _, row = reached[column]
            self.row_of[column] = row
            column, self.column_of[row] = self.column_of.get(row, column), column
            if row == new_row:
                return

    def _spend(self, pairs: int) -> None:
        self.pairs_left -= pairs
        if self.pairs_left < 0:
            raise CrossdiarError(
                "too many speakers to map: a recording has hundreds in both the reference and the system, "
                "and each overlaps many of the other side's; is the speaker column right?"
            )
