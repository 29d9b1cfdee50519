"""Compare models on audio that none was trained or tuned on, and choose the one to keep."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from crossdiar.adaptation.check import Check, check, errors_of
from crossdiar.adaptation.diarizing import CachedDiarizer
from crossdiar.adaptation.remix import remix
from crossdiar.adaptation.target import Target
from crossdiar.adaptation.teacher import teach
from crossdiar.config.diarization import ScoringConfig
from crossdiar.scoring.der import Errors
from crossdiar.scoring.significance import Comparison, compare

MOST_P = 0.2  # two-sided: the candidate is the better one in nine of ten resamplings of the excerpts
# Of the DER. Remixed conversations only stand in for the audio, so a gain on them must be larger to count.
LEAST_GAIN, LEAST_REMIXED_GAIN = 0.02, 0.1

ByExcerpt = Mapping[str, Errors]


@dataclass
class Assessment:
    """`errors` are by the measure that decides. They are empty where there is none."""

    name: str
    errors: ByExcerpt = field(default_factory=dict)
    label_free_der: float | None = None
    check: Check | None = None

    @property
    def der(self) -> float:
        return sum(self.errors.values(), Errors()).der

    @property
    def collapsed(self) -> bool:
        return bool(self.check and self.check.collapsed)

    def against(self, other: Assessment) -> Comparison | None:
        scored = len(self.errors) > 1 and any(each.speech for each in self.errors.values())
        return compare([self.errors], [other.errors]) if scored else None


class Judge:
    """By held-out labels where there are any, and else by conversations remixed from the held-out audio."""

    def __init__(self, target: Target, teacher: CachedDiarizer, scoring: ScoringConfig, work: Path) -> None:
        """The user's count of speakers plays no part. A wrong one would spoil the judge just as it did the training."""
        self.scoring, self.labels, held = scoring, target.held_out_labels, target.held_out
        self.remixed = remix(held, teach(teacher, held, target.taught, num_speakers=None), work)
        own, self.teachers_embedding = teacher.results(held), teacher.embedding_name
        self.reference = {each: target.known.get(each, own[each]) for each in held}

    def assess(self, name: str, model: CachedDiarizer, start: CachedDiarizer) -> Assessment:
        if not (held := list(self.reference)):
            return Assessment(name)
        results, remixed = model.results(held), defaultdict[str, Errors](Errors)
        if self.remixed:
            errors = errors_of(self.remixed, model.keeping_babble().results(list(self.remixed)), self.scoring)
            for conversation in self.remixed:  # those from one excerpt are too alike to be resampled apart
                remixed[conversation.recording] += errors[conversation.name]
            if model.embedding_name != self.teachers_embedding:
                add_confusion(remixed, errors_of(self.reference, results, self.scoring))
        return Assessment(
            name,
            errors_of(self.labels, results, self.scoring) if self.labels else dict(remixed),
            sum(remixed.values(), Errors()).der if remixed else None,
            check(self.reference, start.results(held), results),
        )


def add_confusion(remixed: dict[str, Errors], real: ByExcerpt) -> None:
    """Charge a smaller embedding for wherever it parts from the teacher's on the audio itself, at the same rate.

    Remixed conversations have only the clearest speech, and so hide much of what such an embedding confuses.
    """
    for name, own in remixed.items():
        remixed[name] += Errors(confusion=own.speech * real[name].percent(real[name].confusion) / 100)


def is_better(candidate: Assessment, baseline: Assessment, by_labels: bool) -> bool:
    if candidate.collapsed or not (comparison := candidate.against(baseline)):
        return False
    return comparison.change < -100 * (LEAST_GAIN if by_labels else LEAST_REMIXED_GAIN) and comparison.p <= MOST_P


def choose(starts: Sequence[Assessment], trained: Sequence[Assessment], by_labels: bool) -> Assessment:
    """`starts` has the starting model and, if tuning changed it, that too. A trained model must beat both.

    It must also beat one that came before it and won.
    """
    rivals = list(starts)
    for each in trained:
        if all(is_better(each, rival, by_labels) for rival in rivals):
            rivals.append(each)
    return rivals[-1] if rivals[-1] in trained or is_better(rivals[-1], starts[0], by_labels) else starts[0]
