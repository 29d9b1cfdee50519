"""One job's part of a step's work."""

from collections.abc import Sequence
from typing import NamedTuple, Self


class Shard(NamedTuple):
    job: int = 1
    jobs: int = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        job, jobs = map(int, text.split("/"))
        if not 1 <= job <= jobs:
            raise ValueError(text)
        return cls(job, jobs)

    def of[T](self, items: Sequence[T]) -> Sequence[T]:
        """Consecutive items, so that the jobs' outputs joined in order are the output of a single job."""
        return items[(self.job - 1) * len(items) // self.jobs : self.job * len(items) // self.jobs]


WHOLE = Shard()
