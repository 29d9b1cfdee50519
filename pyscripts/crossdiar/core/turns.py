"""A speaker's turn."""

from typing import NamedTuple


class Turn(NamedTuple):
    start: float  # in seconds, as is the end
    end: float
    speaker: str
