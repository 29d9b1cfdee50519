"""Round numbers for the axes of charts."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    """Maps values from `low` to `high` onto positions from `first` to `last`."""

    low: float
    high: float
    first: float
    last: float

    def at(self, value: float) -> float:
        return round(self.first + (self.last - self.first) * (value - self.low) / (self.high - self.low), 1)

    def ticks(self, most: int = 5) -> list[float]:
        """Multiples of 1, 2 or 5 times a power of ten."""
        least_gap = (self.high - self.low) / most
        power = 10.0 ** math.floor(math.log10(least_gap))
        gap = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least_gap)
        return [index * gap for index in range(math.ceil(self.low / gap), math.floor(self.high / gap + 1e-9) + 1)]
