"""Arithmetic on many half-open intervals at once. Its time grows with their number, and not with their length."""

from typing import Literal, NamedTuple

import numpy as np

from crossdiar.core.activity import ranges


class Spans(NamedTuple):
    """Intervals in whole ticks. Each has the number of its owner: a speaker or a recording."""

    start: np.ndarray
    end: np.ndarray
    owner: np.ndarray

    @property
    def length(self) -> np.ndarray:
        return self.end - self.start

    def select(self, which: np.ndarray) -> Spans:
        return Spans(self.start[which], self.end[which], self.owner[which])

    def in_order(self) -> Spans:
        return self.select(np.argsort(self.start, kind="stable"))


def merge(spans: Spans, stride: int, touching: bool = False) -> Spans:
    """Join each owner's spans that overlap, and on request those that touch. Every end must be under `stride` - 1."""
    spans = spans.select(spans.end > spans.start)
    # With starts and ends sorted apart, there is a gap wherever a start does not precede the end before it.
    start, end = (np.sort(spans.owner * stride + times, kind="stable") for times in (spans.start, spans.end))
    opens = np.ones(len(start), dtype=bool)
    opens[1:] = start[1:] >= end[:-1] + touching
    start, end = start[opens], end[np.roll(opens, -1)]
    owner = start // stride
    return Spans(start - owner * stride, end - owner * stride, owner)


def intersect(first: Spans, second: Spans) -> tuple[Spans, np.ndarray]:
    """What each span of `first` shares with each of `second`, with the owners in `first` and in `second`.

    Both must be in order of start.
    """
    # Of two spans that overlap, one starts inside the other.
    second_inner, first_outer = _starts_inside(first, second.start, "left")
    first_inner, second_outer = _starts_inside(second, first.start, "right")
    ours = first.select(np.concatenate((first_outer, first_inner)))
    theirs = second.select(np.concatenate((second_inner, second_outer)))
    return Spans(np.maximum(ours.start, theirs.start), np.minimum(ours.end, theirs.end), ours.owner), theirs.owner


def _starts_inside(spans: Spans, starts: np.ndarray, side: Literal["left", "right"]) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of a start and a span that it lies in, as their indices. "right" leaves out a span's own start."""
    return ranges(np.searchsorted(starts, spans.start, side), np.searchsorted(starts, spans.end))


def depth_at_starts(spans: Spans) -> np.ndarray:
    """How many spans are open as each one starts. They must be in order of start."""
    return np.arange(1, len(spans.start) + 1) - np.searchsorted(np.sort(spans.end), spans.start, "right")


class Partition:
    """The intervals that the time axis falls into when it is cut at every start and end of some layers of spans."""

    def __init__(self, *layers: Spans) -> None:
        cuts = np.concatenate([times for layer in layers for times in (layer.start, layer.end)])
        self._order = np.argsort(cuts, kind="stable")  # the quickest kind, since each part is nearly in order
        self._first_cut = np.cumsum([0, *(2 * len(layer.start) for layer in layers)])
        self.start = cuts[self._order]
        self.length = np.diff(self.start, append=self.start[-1:])

    def depth(self, layer: int, weights: np.ndarray | None = None) -> np.ndarray:
        """For each interval, the number of a layer's spans that cover it, or the sum of their weights."""
        changes = np.zeros(len(self.start), dtype=np.int32 if weights is None else weights.dtype)
        at_starts, at_ends = np.split(changes[self._first_cut[layer] : self._first_cut[layer + 1]], 2)
        at_starts[:] = 1 if weights is None else weights
        at_ends[:] = -at_starts
        return np.cumsum(changes[self._order], dtype=changes.dtype)
