"""Score every system on every labelled set."""

from dataclasses import dataclass
from itertools import chain

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.rttm import Tracks
from crossdiar.scoring.report.experiment import DataSet, Experiment, Labels, Provenance
from crossdiar.scoring.scores import Scores, score
from crossdiar.scoring.table import score_table

ONE_SPEAKER = "one-speaker"


@dataclass(frozen=True)
class Result:
    system: str
    provenance: Provenance
    data: DataSet
    labels: Labels
    output: Tracks
    scores: Scores

    @property
    def figures(self) -> dict[str, float]:
        return {name: self.scores.overall[name] for name in ("der", "miss", "false_alarm", "confusion", "jer")}

    def as_row(self) -> dict[str, object]:
        return {
            "system": self.system,
            "set": self.data.name,
            **self.figures,
            "target_labels": self.provenance.target_labels,
            "tuned_on": self.provenance.tuned_on,
            "simulated": self.data.simulated,
        }


def score_experiment(experiment: Experiment) -> list[Result]:
    results = []
    for data in experiment.sets:
        if data.labels is None:
            continue
        provenances = {ONE_SPEAKER: Provenance(method="none", target_labels=False)}
        provenances |= {system.name: system.models[data.name].provenance for system in experiment.systems}
        for system, output in ({ONE_SPEAKER: as_one_speaker(data.labels.reference)} | data.outputs).items():
            try:
                scores = score(data.labels.reference, output, data.labels.uem, experiment.rule)
            except CrossdiarError as error:
                raise CrossdiarError(f"{data.folder}, system {system}: {error}") from None
            results.append(Result(system, provenances[system], data, data.labels, output, scores))
    return results


def as_one_speaker(reference: Tracks) -> Tracks:
    return {name: {"speech": list(chain.from_iterable(speakers.values()))} for name, speakers in reference.items()}


def summary(experiment: Experiment, results: list[Result]) -> str:
    """The table for the terminal, and under it the rule and the sets that have no labels."""
    rows = [
        (
            (
                result.data.name + " (simulated)" * result.data.simulated,
                result.system,
                "yes" if result.provenance.target_labels else "no",
                result.provenance.tuned_on or "-",
            ),
            result.figures,
        )
        for result in results
    ]
    lines = [f"{data.name}: diarized, but not scored: it has no labels" for data in experiment.sets if not data.labels]
    if rows:
        table = score_table(["Set", "System", "Target labels", "Tuned on"], rows)
        lines = [table, "", f"In percent; {experiment.rule}.", *lines]
    return "\n".join(lines)
