"""What adaptation tells the user at its end."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from crossdiar.adaptation.check import Check
from crossdiar.adaptation.excerpts import Excerpt
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import read_text, write_text
from crossdiar.core.result import POSTERIOR_RATE, Diarization
from crossdiar.core.turns import Turn
from crossdiar.scoring.der import diarization_errors

FILE = "adaptation.json"
LABELLING_SECONDS, STRETCH_SECONDS = 600, 60
LEAST_SURE_MINUTES, MOST_LOSS_BY_CHANCE = 10, 1.5


class Stretch(NamedTuple):
    recording: str
    start: float
    end: float


@dataclass(frozen=True)
class Scores:
    """DER in percent."""

    on: str
    before: float
    after: float
    decides: bool
    minutes: float = LEAST_SURE_MINUTES

    @property
    def may_be_chance(self) -> bool:
        """In a few minutes, one miscounted recording outweighs all that the others gain."""
        return self.minutes < LEAST_SURE_MINUTES and self.after < MOST_LOSS_BY_CHANCE * self.before


@dataclass
class Report:
    job: str  # a digest of all that shaped the result
    passed: bool = False
    adapted: bool = False
    reason: str = ""
    recordings: int = 0
    minutes: float = 0
    labelled_minutes: float = 0
    changes: list[str] = field(default_factory=list)
    check: Check | None = None
    ders: list[Scores] = field(default_factory=list)
    to_label: list[Stretch] = field(default_factory=list)

    def note_audio(self, excerpts: Sequence[Excerpt]) -> None:
        self.recordings = len({excerpt.recording for excerpt in excerpts})
        self.minutes = sum(excerpt.seconds for excerpt in excerpts) / 60
        self.labelled_minutes = sum(excerpt.seconds for excerpt in excerpts if excerpt.labelled) / 60

    def judge(self, always_keep: bool) -> None:
        """By labels that were not trained on where there are any, and else by the check."""
        assert self.check
        if scores := next((each for each in self.ders if each.decides), None):
            self.passed = scores.after < scores.before
            self.reason = f"the DER {'fell' if self.passed else 'did not fall'} on audio that was not trained on"
            if not self.passed and scores.may_be_chance and self.check.gained:
                self.passed, self.reason = (
                    True,
                    "the new model is steadier, and the labels held out are too few to say otherwise",
                )
        elif self.check.collapsed:
            self.reason = "training collapsed, as the new model hears little of what the first one did"
        else:
            self.passed = self.check.gained
            self.reason = f"the new model is {'' if self.passed else 'no '}steadier when the audio is disturbed"
        self.adapted = self.passed or always_keep

    def __str__(self) -> str:
        outcome = "Adapted" if self.adapted else "Declined to adapt, and kept the starting model"
        outcome += ", as asked, against the check" * (self.adapted and not self.passed)
        lines = [f"{outcome}: {self.reason}."]
        labelled = f"{self.labelled_minutes:.1f} with labels" if self.labelled_minutes else "with no labels"
        recordings = f"{self.recordings} recording{'s' * (self.recordings != 1)}"
        lines.append(f"Used {self.minutes:.1f} minutes of {recordings}, {labelled}.")
        if self.changes:
            lines += ["What changed:" if self.adapted else "What was tried:", *(f"  - {each}" for each in self.changes)]
        if check := self.check:
            lines.append(
                f"Disturbing the audio changed {check.unsteady_before:.1f}% of a typical result before, and "
                f"{check.unsteady_after:.1f}% after. The two models differ on {check.drift:.1f}%."
            )
        lines += [f"DER {each.before:.2f} before and {each.after:.2f} after, on {each.on}." for each in self.ders]
        if self.to_label:
            lines.append("Most worth labelling (recording, start and end in seconds):")
            lines += [f"  {recording} {start:.0f} {end:.0f}" for recording, start, end in self.to_label]
        return "\n".join(lines)

    def save(self, out: Path) -> None:
        write_text(out / FILE, json.dumps(asdict(self), indent=2, ensure_ascii=False) + "\n")


def read_report(out: Path) -> Report:
    try:
        return TypeAdapter(Report).validate_json(read_text(out / FILE))
    except ValidationError:
        raise CrossdiarError(f"{out / FILE}: not a report of adaptation; move it, or choose another folder") from None


def worth_labelling(results: Mapping[Excerpt, Diarization], others: Mapping[Excerpt, Sequence[Turn]]) -> list[Stretch]:
    """The minutes in which a model is least sure and most at odds with another, from as many recordings as can be."""
    doubts = {}
    for excerpt, result in results.items():
        edges = np.linspace(0, excerpt.seconds, max(round(excerpt.seconds / STRETCH_SECONDS), 1) + 1).tolist()
        regions = {str(start): [(start, end)] for start, end in pairwise(edges)}
        errors = diarization_errors(dict.fromkeys(regions, result), dict.fromkeys(regions, others[excerpt]), regions)
        unsure = np.minimum(result.posteriors, 1 - result.posteriors).sum(1) / POSTERIOR_RATE
        for name, [(start, end)] in regions.items():
            if errors[name].speech and not excerpt.labelled:
                seconds = errors[name].wrong + unsure[round(start * POSTERIOR_RATE) : round(end * POSTERIOR_RATE)].sum()
                stretch = Stretch(excerpt.recording, round(excerpt.start + start, 2), round(excerpt.start + end, 2))
                doubts[stretch] = seconds / (end - start)
    taken, places = Counter[str](), {}
    for stretch in sorted(doubts, key=lambda stretch: -doubts[stretch]):
        places[stretch] = taken[stretch.recording]
        taken[stretch.recording] += 1
    order = sorted(places, key=places.__getitem__)
    middles = np.cumsum([end - start for _, start, end in order]) - [(end - start) / 2 for _, start, end in order]
    return sorted(order[: int((middles < LABELLING_SECONDS).sum())])
