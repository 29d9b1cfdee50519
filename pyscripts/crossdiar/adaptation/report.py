"""What adaptation tells the user at its end."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from crossdiar.adaptation.check import Check
from crossdiar.adaptation.excerpts import Excerpt, seconds_of
from crossdiar.adaptation.labelling import Stretch
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import read_text, write_text
from crossdiar.core.model_files import ADAPTATION

START, TUNED, ADAPTED, STUDENT, TEACHER = "start", "tuned", "adapted", "student", "teacher"
_IN_WORDS = {
    START: "the starting model",
    TUNED: "the starting model with new settings",
    ADAPTED: "the adapted model",
    STUDENT: "the student",
    TEACHER: "the teacher",
}


@dataclass(frozen=True)
class Scores:
    """DER in percent, on labels."""

    on: str
    before: float
    after: float
    decides: bool
    minutes: float = 0


@dataclass(frozen=True)
class Standing:
    """How one model did on the held-out audio."""

    name: str
    der: float  # by the measure that decides
    interval: list[float] | None  # of 95%, for its DER less the start's
    label_free_der: float | None
    speed: int  # seconds of audio a second
    collapsed: bool

    def __str__(self) -> str:
        interval = " ({:+.2f} to {:+.2f} from the start)".format(*self.interval) if self.interval else ""
        collapsed = ", collapsed" * self.collapsed
        return f"{_IN_WORDS[self.name]}: {self.der:.2f}{interval}{collapsed}, at {self.speed} times real time"


@dataclass
class Report:
    job: str  # a digest of all that shaped the result
    passed: bool = False
    adapted: bool = False
    reason: str = ""
    kept: str = START
    label_free_der: float | None = None  # of the model that was kept, on the remixed conversations
    speed: int = 0  # of that model's networks, in seconds of audio a second
    recordings: int = 0
    minutes: float = 0
    labelled_minutes: float = 0
    warnings: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    judged_on: str = ""
    standings: list[Standing] = field(default_factory=list)
    check: Check | None = None
    ders: list[Scores] = field(default_factory=list)
    to_label: list[Stretch] = field(default_factory=list)

    def note_audio(self, excerpts: Sequence[Excerpt]) -> None:
        self.recordings = len({excerpt.recording for excerpt in excerpts})
        self.minutes = seconds_of(excerpts) / 60
        self.labelled_minutes = seconds_of([excerpt for excerpt in excerpts if excerpt.labelled]) / 60

    def __str__(self) -> str:
        outcome = "Adapted" if self.adapted else "Declined to adapt"
        forced = ", as asked, against the check" * (self.adapted and not self.passed and bool(self.check))
        lines = [f"{outcome}, and kept {_IN_WORDS[self.kept]}{forced}: {self.reason}."]
        if self.speed:
            lines.append(f"Here it ran at about {self.speed} times real time.")
        if self.recordings:
            labelled = f"{self.labelled_minutes:.1f} with labels" if self.labelled_minutes else "with no labels"
            recordings = f"{self.recordings} recording{'s' * (self.recordings != 1)}"
            lines.append(f"Used {self.minutes:.1f} minutes of {recordings}, {labelled}.")
        lines += [f"{warning}." for warning in self.warnings]
        if self.changes:
            lines += ["What changed:" if self.adapted else "What was tried:", *(f"  - {each}" for each in self.changes)]
        if self.standings:
            lines += [f"DER on {self.judged_on}, with 95% intervals:", *(f"  - {each}" for each in self.standings)]
        hidden = (each for each in self.ders if not each.decides)
        lines += [f"DER {each.before:.2f} before and {each.after:.2f} after, on {each.on}." for each in hidden]
        if self.to_label:
            lines.append("Most worth labelling (recording, start and end in seconds):")
            lines += [f"  {recording} {start:.0f} {end:.0f}" for recording, start, end in self.to_label]
        return "\n".join(lines)

    def save(self, out: Path) -> None:
        write_text(out / ADAPTATION, json.dumps(asdict(self), indent=2, ensure_ascii=False) + "\n")


def read_report(out: Path) -> Report:
    try:
        return TypeAdapter(Report).validate_json(read_text(out / ADAPTATION))
    except ValidationError:
        raise CrossdiarError(
            f"{out / ADAPTATION}: not a report of adaptation; move it, or choose another folder"
        ) from None
