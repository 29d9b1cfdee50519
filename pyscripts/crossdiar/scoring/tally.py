"""The base of the score objects."""

from typing import Self


class Tally:
    """A dataclass of sums, so that the score of a set is the sum of its recordings' scores."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(mine + its for mine, its in zip(vars(self).values(), vars(other).values(), strict=True)))
