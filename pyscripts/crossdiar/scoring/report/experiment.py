"""Read what a run has left in its folder."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError
from safetensors import safe_open

from crossdiar.config import DecodingConfig, ScoringConfig, Section, read_yaml, validate
from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.files import read_text
from crossdiar.data.kaldi import read_numbers
from crossdiar.data.rttm import Tracks, read_tracks
from crossdiar.data.uem import read_uem
from crossdiar.scoring.report.runs import UNTAGGED, Run, SystemFiles, mark_of_set
from crossdiar.scoring.scores import Rule
from crossdiar.scoring.timeline import Uem

OUTSIDE = "outside"  # the method of a system of which only the RTTM is known

History = list[dict[str, float]]


class _Extract(Section):
    """The part of a file that the report needs."""

    model_config = ConfigDict(extra="ignore")


class _RunConfig(_Extract):
    scoring: ScoringConfig


class Provenance(_Extract):
    method: str
    target_labels: bool
    tuned_on: str | None = None
    dev_der: float | None = None


class Model(_Extract):
    decoding: DecodingConfig
    provenance: Provenance


class _Interval(BaseModel):
    step: int
    loss: float | None = None
    dev_loss: float | None = None
    domain_accuracy: float | None = None
    domain_chance: float | None = None


@dataclass(frozen=True)
class System:
    name: str
    models: dict[str, Model]  # by set, as each domain has decoding settings of its own
    history: History  # empty for a model that was trained elsewhere
    method: str = ""
    tags: list[str] = field(default_factory=list)  # of the runs that have it
    settings: dict[str, str] = field(default_factory=dict)  # only those in which the systems differ
    commit: str = ""


@dataclass(frozen=True)
class Labels:
    reference: Tracks
    uem: Uem


@dataclass(frozen=True)
class DataSet:
    name: str
    folder: Path
    durations: dict[str, float]
    simulated: bool
    labels: Labels | None
    outputs: dict[str, Tracks]  # by system


@dataclass(frozen=True)
class Experiment:
    name: str
    rule: Rule
    systems: list[System]
    sets: list[DataSet]
    inputs: list[Path]  # the files that were read; relative paths are below the experiment's folder


class NamedSystem(NamedTuple):
    name: str
    files: SystemFiles
    run: Run  # the first that has it
    tags: list[str]


def read_experiment(exp: Path, runs: Sequence[Run], config: Path | None = None) -> Experiment:
    """All are scored by the rule in `config`. Runs whose set has the same name, audio and labels share that set."""
    config = config.absolute() if config else Path("conf/config.yaml")
    experiment = Experiment(exp.resolve().name, read_rule(exp / config), [], [], [config])
    sets: dict[tuple[str, str], DataSet] = {}

    def find_set(name: str, folder: Path) -> DataSet:
        if (key := (name, mark_of_set(exp / folder))) not in sets:
            sets[key] = read_set(folder.name if name in dict(sets.keys()) else name, exp / folder)
            experiment.sets.append(sets[key])
            experiment.inputs.extend(folder / file for file in ("reco2dur", "rttm", "uem"))
        return sets[key]

    named = name_systems(runs)
    settings = [each.run.settings_of(each.files) for each in named]
    differing = Counter(key for key, _ in {item for own in settings for item in own.items()})
    for (name, files, run, tags), own in zip(named, settings, strict=True):
        models = {}
        for set_name, folder in files.outputs.items():
            data, path = find_set(set_name, run.sets[set_name]), exp / folder / "config.yaml"
            models[data.name] = validate(Model, read_yaml(path), path)
            data.outputs[name] = _read_output(exp / folder / "rttm", data)
            experiment.inputs.extend([folder / "rttm", folder / "config.yaml"])
        experiment.inputs.append(curves := files.trained / "history.jsonl")
        history = _read_history(exp / curves) if (exp / curves).exists() else []
        own = {key: value for key, value in own.items() if differing[key] > 1}
        tags = [tag for tag in tags if tag != UNTAGGED]
        experiment.systems.append(System(name, models, history, files.method, tags, own, files.commit))
    return experiment


def read_rule(config: Path) -> Rule:
    scoring = validate(_RunConfig, read_yaml(config), config).scoring
    return Rule(scoring.collar, scoring.ignore_overlaps)


def name_systems(runs: Sequence[Run]) -> list[NamedSystem]:
    """Once each, however many runs share it. Where several have one name, a tagged run's is NAME@TAG."""
    by_name: dict[str, dict[tuple[Path, ...], NamedSystem]] = {}
    for run in runs:
        for files in run.systems:
            variants, folders = by_name.setdefault(files.name, {}), (files.tuned, *files.outputs.values())
            variants.setdefault(folders, NamedSystem(files.name, files, run, [])).tags.append(run.tag)
    return [
        each if len(variants) == 1 or UNTAGGED in each.tags else each._replace(name=f"{each.name}@{each.run.tag}")
        for variants in by_name.values()
        for each in variants.values()
    ]


def dev_der(model: Path) -> float:
    if (der := validate(Model, read_yaml(model / "config.yaml"), model).provenance.dev_der) is None:
        raise CrossdiarError(f"{model}: has no dev DER; `crossdiar tune` gives it one")
    return der


def count_parameters(weights: Path, prefix: str = "") -> int:
    with safe_open(weights, "np") as file:
        names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
        return sum(math.prod(file.get_slice(name).get_shape()) for name in names)


def read_set(name: str, folder: Path) -> DataSet:
    durations = read_numbers(folder / "reco2dur", "duration")
    labels = Labels(read_tracks(folder / "rttm"), read_uem(folder / "uem")) if (folder / "rttm").exists() else None
    return DataSet(name, folder, durations, (folder / "simulated").exists(), labels, {})


def _read_output(path: Path, data: DataSet) -> Tracks:
    output = read_tracks(path)
    if unknown := output.keys() - data.durations.keys():
        raise CrossdiarError(f"{path}: recordings that are not in {data.folder}: {some_of(sorted(unknown))}")
    return output


def _read_history(path: Path) -> History:
    by_step = {}  # a resumed run logs some steps again
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            try:
                interval = _Interval.model_validate_json(line)
            except ValidationError as error:
                fault = error.errors()[0]
                raise CrossdiarError(": ".join(map(str, (f"{path}:{number}", *fault["loc"], fault["msg"])))) from None
            by_step[interval.step] = interval.model_dump(exclude_none=True)
    return [by_step[step] for step in sorted(by_step)]
