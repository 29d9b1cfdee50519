"""The systems of egs/tables on one test set, and the comparisons that the paper's findings rest on."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.rttm import Tracks, read_tracks
from crossdiar.scoring.der import Errors
from crossdiar.scoring.report.dscore import check_with_dscore
from crossdiar.scoring.report.experiment import read_rule, read_set
from crossdiar.scoring.report.results import ONE_SPEAKER, as_one_speaker
from crossdiar.scoring.significance import Comparison, compare, errors_by_recording

REPEATED = [f"{start}-bsac-{method}" for start in ("sm", "sc") for method in ("finetune", "control", "dann")]
ATTENTIVE = "sc-bsac-dann-1"  # the poolings have one seed each, so DANN's first stands for its own


class Column:
    """A system is named SIMULATION-MODEL-METHOD. Those that were adapted with several seeds stand for all of them."""

    def __init__(self, run: Path, speakers: int, name: str, seeds: int) -> None:
        self.run, self.speakers, self.name, self.seeds = run, speakers, name, seeds
        self.rule, self.data = read_rule(run / "conf" / "config.yaml"), read_set(name, run / "fbank" / name)
        if not self.data.labels:
            raise CrossdiarError(f"{self.data.folder}: has no labels, and the tables need them")
        self.labels, self._errors = self.data.labels, cache(self._score)

    def compare(self, system: str, baseline: str) -> Comparison:
        return compare(*([self._errors(each) for each in self.folders(name)] for name in (system, baseline)))

    def folders(self, system: str) -> list[str]:
        return [f"{system}-{seed}" for seed in range(1, self.seeds + 1)] if system in REPEATED else [system]

    def der_by_dscore(self, checkout: Path, system: str) -> float:
        """The mean over its seeds. It is an error unless dscore agrees with our scorer."""
        return mean(
            check_with_dscore(checkout, self.labels, self._output(folder), self.rule, f"{folder} on {self.name}")["der"]
            for folder in self.folders(system)
        )

    def _output(self, folder: str) -> Tracks:
        path = self.run / "diarize" / folder / self.name / "rttm"
        return as_one_speaker(self.labels.reference) if folder == ONE_SPEAKER else read_tracks(path)

    def _score(self, folder: str) -> dict[str, Errors]:
        return errors_by_recording(self.labels.reference, self._output(folder), self.labels.uem, self.rule)


class Finding(NamedTuple):
    claim: str
    speakers: int
    better: str
    worse: Sequence[str]

    def verdict(self, column: Column) -> str:
        """It holds if every interval lies on its side of zero, and fails if one lies on the other."""
        signs = {column.compare(self.better, other).sign for other in self.worse}
        return "failed" if 1 in signs else "held" if signs == {-1} else "cannot be told"


_OTHERS = [f"sm-{model}-finetune" for model in ("xvector", "sa", "cb", "eda", "bsac")]
FINDINGS = [
    *(
        Finding(claim, speakers, better, [worse])
        for claim, better, worse in (
            ("After SM, DANN beats fine-tuning", "sm-bsac-dann", "sm-bsac-finetune"),
            ("SC beats SM, both fine-tuned", "sc-bsac-finetune", "sm-bsac-finetune"),
            ("After SC, DANN beats fine-tuning", "sc-bsac-dann", "sc-bsac-finetune"),
            ("After SM, DANN beats lambda 0 (not in the paper)", "sm-bsac-dann", "sm-bsac-control"),
            ("After SC, DANN beats lambda 0 (not in the paper)", "sc-bsac-dann", "sc-bsac-control"),
        )
        for speakers in (2, 3)
    ),
    Finding("EEND-EDA beats DANN", 2, "sm-eda-finetune", ["sm-bsac-dann"]),
    Finding("DANN beats every other system", 3, "sm-bsac-dann", _OTHERS),
    Finding("Multi-head attention beats attentive statistics", 3, "sc-bsac-multi-head", [ATTENTIVE]),
    Finding("Attentive statistics beats statistics", 3, ATTENTIVE, ["sc-bsac-statistics"]),
    Finding("Statistics beats the mean", 3, "sc-bsac-statistics", ["sc-bsac-mean"]),
]
