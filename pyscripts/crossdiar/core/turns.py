"""A speaker's turn, and what is said in it."""

from typing import NamedTuple


class Turn(NamedTuple):
    start: float  # in seconds, as is the end
    end: float
    speaker: str


class Word(NamedTuple):
    start: float
    end: float
    text: str


class Cue(NamedTuple):
    """A subtitle, or a recogniser's segment."""

    start: float
    end: float
    text: str  # one line
    words: tuple[Word, ...] = ()  # none, or all of the text but for its spaces
    speaker: str | None = None  # None before attribution, and in a recording where nobody was found to talk
