"""Read what a run has left in its folder."""

import math
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError
from safetensors import safe_open

from crossdiar.config import DecodingConfig, ScoringConfig, Section, read_yaml, validate
from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.files import read_text
from crossdiar.data.kaldi import read_table
from crossdiar.data.rttm import Tracks, parse_seconds, read_tracks
from crossdiar.data.uem import read_uem
from crossdiar.scoring.scores import Rule
from crossdiar.scoring.timeline import Uem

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


def read_experiment(exp: Path, systems: list[str], sets: list[str]) -> Experiment:
    path = exp / "conf" / "config.yaml"
    scoring = validate(_RunConfig, read_yaml(path), path).scoring
    return Experiment(
        exp.resolve().name,
        Rule(scoring.collar, scoring.ignore_overlaps),
        [_read_system(exp, name, sets) for name in dict.fromkeys(systems)],
        [_read_set(exp, name, systems) for name in dict.fromkeys(sets)],
    )


def dev_der(model: Path) -> float:
    if (der := validate(Model, read_yaml(model / "config.yaml"), model).provenance.dev_der) is None:
        raise CrossdiarError(f"{model}: has no dev DER; `crossdiar tune` gives it one")
    return der


def count_parameters(weights: Path, prefix: str = "") -> int:
    with safe_open(weights, "np") as file:
        names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
        return sum(math.prod(file.get_slice(name).get_shape()) for name in names)


def _read_system(exp: Path, name: str, sets: list[str]) -> System:
    paths = {data: exp / "diarize" / name / data / "config.yaml" for data in sets}
    models = {data: validate(Model, read_yaml(path), path) for data, path in paths.items()}
    history = exp / "models" / name / "history.jsonl"
    return System(name, models, _read_history(history) if history.exists() else [])


def _read_set(exp: Path, name: str, systems: list[str]) -> DataSet:
    folder = exp / "fbank" / name
    durations = _read_durations(folder / "reco2dur")
    labels = Labels(read_tracks(folder / "rttm"), read_uem(folder / "uem")) if (folder / "rttm").exists() else None
    outputs = {}
    for system in systems:
        path = exp / "diarize" / system / name / "rttm"
        outputs[system] = read_tracks(path)
        if strangers := outputs[system].keys() - durations.keys():
            raise CrossdiarError(f"{path}: recordings that are not in {folder}: {some_of(sorted(strangers))}")
    return DataSet(name, folder, durations, (folder / "simulated").exists(), labels, outputs)


def _read_durations(path: Path) -> dict[str, float]:
    try:
        return {name: parse_seconds(text, f"duration of {name}") for name, text in read_table(path).items()}
    except ValueError as error:
        raise CrossdiarError(f"{path}: {error}") from None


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
