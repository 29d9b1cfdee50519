"""Score every system on every labelled set, and compare it with a baseline."""

from dataclasses import dataclass, field
from itertools import chain

from tabulate import tabulate

from crossdiar.core.errors import CrossdiarError, suggestion
from crossdiar.data.rttm import Tracks
from crossdiar.scoring.report.experiment import OUTSIDE, DataSet, Experiment, Labels, Provenance, System
from crossdiar.scoring.report.export import as_latex
from crossdiar.scoring.scores import Rule, Scores, score
from crossdiar.scoring.significance import FEWEST_FOR_TRUST, Comparison, compare, errors_by_recording
from crossdiar.scoring.table import HEADINGS

ONE_SPEAKER = "one-speaker"
_COMPARED = "difference", "difference_interval", "change", "change_interval", "p"


@dataclass(frozen=True)
class Result:
    system: System
    data: DataSet
    labels: Labels
    output: Tracks
    scores: Scores
    baseline: str | None
    comparison: Comparison | None  # with the baseline, where there are two recordings or more
    dscore: dict[str, float] = field(default_factory=dict)  # its DER and JER, once it has been run

    @property
    def provenance(self) -> Provenance:
        if model := self.system.models.get(self.data.name):
            return model.provenance
        return Provenance(method=self.system.method, target_labels=False)

    @property
    def target_labels(self) -> bool | None:
        """Whether it was trained on any. Of an outside system, that is not known."""
        return None if self.system.method == OUTSIDE else self.provenance.target_labels

    @property
    def figures(self) -> dict[str, float]:
        return {name: self.scores.overall[name] for name in ("der", "miss", "false_alarm", "confusion", "jer")}

    def as_row(self) -> dict[str, object]:
        return {
            "system": self.system.name,
            "set": self.data.name,
            **self.figures,
            "target_labels": self.target_labels,
            "tuned_on": self.provenance.tuned_on,
            "simulated": self.data.simulated,
            "baseline": self.baseline,
            **{name: getattr(self.comparison, name, None) for name in _COMPARED},
            **{f"dscore_{name}": value for name, value in self.dscore.items()},
            "method": self.system.method or self.provenance.method,
            "tags": self.system.tags,
            "settings": self.system.settings,
            "commit": self.system.commit,
        }


def score_experiment(experiment: Experiment, baseline: str | None = None) -> list[Result]:
    """On a set that lacks `baseline`, or with none named, that set's first system is the baseline."""
    names = [system.name for system in experiment.systems]
    if baseline and baseline not in names:
        raise CrossdiarError(f"--baseline {baseline}: there is no such system{suggestion(baseline, names)}")
    results = []
    for data in experiment.sets:
        if data.labels:
            systems = [system for system in experiment.systems if system.name in data.outputs]
            own_baseline = baseline if baseline in data.outputs else systems[0].name
            for system in System(ONE_SPEAKER, {}, [], method="none"), *systems:
                against = None if system.name in (ONE_SPEAKER, own_baseline) else own_baseline
                results.append(_score(system, against, data, data.labels, experiment.rule))
    return results


def _score(system: System, baseline: str | None, data: DataSet, labels: Labels, rule: Rule) -> Result:
    output = as_one_speaker(labels.reference) if system.name == ONE_SPEAKER else data.outputs[system.name]
    try:
        scores, comparison = score(labels.reference, output, labels.uem, rule), None
    except CrossdiarError as error:
        raise CrossdiarError(f"{data.folder}, system {system.name}: {error}") from None
    if baseline and len(scores.files) > 1:
        pair = output, data.outputs[baseline]
        comparison = compare(*([errors_by_recording(labels.reference, each, labels.uem, rule)] for each in pair))
    return Result(system, data, labels, output, scores, baseline, comparison)


def as_one_speaker(reference: Tracks) -> Tracks:
    return {name: {"speech": list(chain.from_iterable(speakers.values()))} for name, speakers in reference.items()}


def summary(experiment: Experiment, results: list[Result]) -> str:
    """The table for the terminal, and under it the rule and the sets that have no labels."""
    lines = [f"{data.name}: diarized, but not scored: it has no labels" for data in experiment.sets if not data.labels]
    if results:
        headings, rows, left = _table(results)
        sides = ["left" if number in left else "right" for number in range(len(headings))]
        lines = [
            tabulate(rows, headings, colalign=sides, disable_numparse=True),
            "",
            _note(experiment, results),
            *lines,
        ]
    return "\n".join(lines)


def latex(experiment: Experiment, results: list[Result]) -> str:
    return as_latex(*_table(results), _note(experiment, results)) if results else "% No set has labels.\n"


def _table(results: list[Result]) -> tuple[list[str], list[list[str]], list[int]]:
    """The headings, the rows, and the numbers of the columns of text. A column that no row fills is left out."""
    cells = [
        {
            "Set": result.data.name + " (simulated)" * result.data.simulated,
            "System": result.system.name,
            "Target labels": {True: "yes", False: "no", None: "?"}[result.target_labels],
            "Tuned on": result.provenance.tuned_on or "-",
            **{HEADINGS[name]: f"{result.figures[name]:.2f}" for name in HEADINGS if name in result.figures},
            **{f"dscore {HEADINGS[name]}": f"{value:.2f}" for name, value in result.dscore.items()},
            "Change": _change(result.comparison),
            "Settings": " ".join(f"{key}={value}" for key, value in result.system.settings.items()),
        }
        for result in results
    ]
    headings = [name for name in cells[0] if any(row[name] for row in cells)]
    left = [number for number, name in enumerate(headings) if number < 4 or name == "Settings"]
    return headings, [[row[name] for name in headings] for row in cells], left


def _change(comparison: Comparison | None) -> str:
    return (
        "{:+.2f} ({:+.2f} to {:+.2f})".format(comparison.difference, *comparison.difference_interval)
        if comparison
        else ""
    )


def _note(experiment: Experiment, results: list[Result]) -> str:
    lines = [f"In percent; {experiment.rule}."]
    if compared := [(result.baseline, result.comparison.recordings) for result in results if result.comparison]:
        baselines = " or ".join(dict.fromkeys(str(name) for name, _ in compared))
        lines.append(f"A change is in points of DER against {baselines}, with its paired 95% interval.")
        if min(count for _, count in compared) < FEWEST_FOR_TRUST:
            lines.append(f"On a set of fewer than {FEWEST_FOR_TRUST} recordings, the intervals are too narrow.")
    if commits := dict.fromkeys(system.commit for system in experiment.systems if system.commit):
        lines.append(f"Made at commit {' and '.join(commits)}.")
    return "\n".join(lines)
