"""Recordings and what is known of them, whichever layout they came in."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from crossdiar.data.rttm import Turn
from crossdiar.data.sources import AudioSource
from crossdiar.data.uem import Region


@dataclass
class DataFolder:
    """Every table is keyed by recording id, and only `audio` need be complete."""

    path: Path
    audio: dict[str, AudioSource]
    turns: dict[str, list[Turn]] = field(default_factory=dict)
    regions: dict[str, list[Region]] = field(default_factory=dict)
    durations: dict[str, float] = field(default_factory=dict)
    speakers: dict[str, str] = field(default_factory=dict)  # of recordings that hold one speaker and have no turns
    shared_speaker_ids: bool = False  # an RTTM's `A` may be someone else in each recording; utt2spk's is one person
    simulated: bool = False

    def labelled_regions(self) -> dict[str, list[Region]]:
        """Where the turns are complete: the UEM if there is one, and else all of each recording that has a turn."""
        if not any(self.turns.values()):
            return {}
        return self.regions or {name: [(0.0, self.durations.get(name, math.inf))] for name in self.turns}

    def subset(self, names: Iterable[str]) -> Self:
        kept = sorted(names)
        tables = ("audio", "turns", "regions", "durations", "speakers")
        changes = {table: {name: rows[name] for name in kept if name in rows} for table in tables if (rows := getattr(self, table))}
        return type(self)(**{"audio": {}, **vars(self), **changes})
