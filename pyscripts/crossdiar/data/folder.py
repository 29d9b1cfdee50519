"""Recordings and what is known of them, whichever layout they came in."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from crossdiar.core.turns import Turn
from crossdiar.data.sources import AudioSource
from crossdiar.data.uem import Region, join_regions

LONGEST_LABELLED_PAUSE = 30  # seconds. A longer gap in the labels is where someone stopped labelling
LONGEST_LABELLED_EDGE = 2  # likewise, before the first turn and after the last

Microphone = tuple[AudioSource, int | None]  # with a channel counted from 1, or None for all of them mixed down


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
    microphones: dict[str, dict[str, Microphone]] = field(default_factory=dict)  # by speaker, where each keeps to one
    last_segments: dict[str, str] = field(default_factory=dict)  # the id of the one that starts last, for messages

    def labelled_regions(self) -> dict[str, list[Region]]:
        """Where the turns are complete, so that the time between them is silence: by the UEM, or else by the turns."""
        if not any(self.turns.values()):
            return {}
        return self.regions or {
            name: _around(turns, self.durations.get(name, math.inf)) for name, turns in self.turns.items() if turns
        }

    def without_labels(self, names: Iterable[str]) -> Self:
        """These recordings become unlabelled."""
        rest = self.subset({*self.audio} - {*names})
        return replace(self, turns=rest.turns if rest.regions or not self.regions else {}, regions=rest.regions)

    def speaker_id(self, name: str, speaker: str) -> str:
        """The speaker of a recording's turn, named so that no one else in the folder has the name."""
        return speaker if self.shared_speaker_ids else f"{name}-{speaker}"

    def subset(self, names: Iterable[str]) -> Self:
        kept = sorted(names)
        changes: dict[str, Any] = {
            table: {name: rows[name] for name in kept if name in rows}
            for table, rows in vars(self).items()
            if isinstance(rows, dict)
        }
        return replace(self, **changes)


def _around(turns: Sequence[Turn], seconds: float) -> list[Region]:
    """The turns of a recording of so many `seconds`, with the gaps that are short enough to be pauses."""
    regions = join_regions((turn[:2] for turn in turns), LONGEST_LABELLED_PAUSE)
    if regions[0][0] <= LONGEST_LABELLED_EDGE:
        regions[0] = 0.0, regions[0][1]
    if seconds - regions[-1][1] <= LONGEST_LABELLED_EDGE:
        regions[-1] = regions[-1][0], seconds
    return regions
