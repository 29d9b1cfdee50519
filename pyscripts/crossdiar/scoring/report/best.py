"""Which of an experiment's systems to use."""

from operator import itemgetter
from pathlib import Path

from pydantic import BaseModel, ValidationError

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import read_text
from crossdiar.core.model_files import ADAPTATION
from crossdiar.data.rttm import read_tracks
from crossdiar.scoring.report.experiment import NamedSystem, dev_der, name_systems, read_set
from crossdiar.scoring.report.runs import START, Run, check_among
from crossdiar.scoring.scores import Rule, score

_SAME_FOR_RIVALS = "--target", "--target-speech", "scoring.collar", "scoring.ignore_overlaps"


class _Adaptation(BaseModel):
    passed: bool
    label_free_der: float | None = None


def best_system(exp: Path, runs: list[Run], tag: str) -> tuple[Path, str]:
    """The tuned model and the reason, among the runs with the target, dev set and scoring of `tag`'s."""
    check_among(tag, [run.tag for run in runs], exp)
    [own] = [run for run in runs if run.tag == tag]
    alike = {run.tag for run in runs if _conditions(run) == _conditions(own)}
    if not (rivals := [each for each in name_systems(runs) if alike.intersection(each.tags)]):
        raise CrossdiarError(f"{exp}: the files of every system have changed; run again")
    if own.dev:
        der, best = min(((_dev_der(exp, each), each) for each in rivals), key=itemgetter(0))
        return best.files.tuned, f"{best.name} has the lowest DER on the target's dev set, {der:.2f}"
    measures = [(_measure(exp / each.files.trained), each) for each in rivals if each.files.method != START]
    if gains := [(der, each) for der, each in measures if der is not None]:
        der, best = min(gains, key=itemgetter(0))
        return (
            best.files.tuned,
            f"the target has no dev set, and {best.name} has adapt's lowest label-free DER, {der:.2f}",
        )
    return rivals[0].files.tuned, f"the target has no dev set, and no system is shown to beat {rivals[0].name}"


def _conditions(run: Run) -> list[object]:
    """What must be the same for two runs' figures to compare. The label-free DER depends on the starting model too."""
    start = None if run.dev else [system.trained for system in run.systems if system.method == START]
    return [run.dev, start, *map(run.settings.get, _SAME_FOR_RIVALS)]


def _dev_der(exp: Path, system: NamedSystem) -> float:
    """Tuning leaves a model's adapters out, so a system that has them is scored by its output."""
    run, output = system.run, system.files.dev_output
    if not (output and run.dev_set and (labels := read_set("dev", exp / run.dev_set).labels)):
        return dev_der(exp / system.files.tuned)
    rule = Rule(float(run.settings["scoring.collar"]), run.settings["scoring.ignore_overlaps"] == "true")
    return score(labels.reference, read_tracks(exp / output / "rttm"), labels.uem, rule, der_only=True).overall["der"]


def _measure(trained: Path) -> float | None:
    """Lower is better. None unless `crossdiar adapt` found the model better than its start."""
    if not (path := trained / ADAPTATION).is_file():
        return None
    try:
        report = _Adaptation.model_validate_json(read_text(path))
    except ValidationError:
        raise CrossdiarError(f"{path}: is not a report of adaptation") from None
    return report.label_free_der if report.passed else None
