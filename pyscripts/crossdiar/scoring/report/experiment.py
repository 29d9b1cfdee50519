"""Read what a run has left in its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import BaseModel, TypeAdapter, ValidationError

from crossdiar.data.rttm import Tracks, parse_seconds, read_tracks
from crossdiar.data.uem import read_uem
from crossdiar.errors import CrossdiarError, some_of
from crossdiar.files import read_text
from crossdiar.scoring.scores import Rule
from crossdiar.scoring.timeline import Uem

Parsed = TypeVar("Parsed")
History = list[dict[str, float]]


class _Scoring(BaseModel):
    collar: float
    ignore_overlaps: bool


class _RunConfig(BaseModel):
    scoring: _Scoring


class Decoding(BaseModel):
    threshold: float
    median_frames: int
    bridge_seconds: float


class Provenance(BaseModel):
    method: str
    target_labels: bool
    tuned_on: str | None = None
    tuned_on_target: bool = False


class _ModelConfig(BaseModel):
    decoding: Decoding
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
    decoding: Decoding
    provenance: Provenance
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
    scoring = _read_yaml(exp / "conf" / "config.yaml", _RunConfig).scoring
    return Experiment(
        exp.resolve().name,
        Rule(scoring.collar, scoring.ignore_overlaps),
        [_read_system(exp, name) for name in dict.fromkeys(systems)],
        [_read_set(exp, name, systems) for name in dict.fromkeys(sets)],
    )


def _read_system(exp: Path, name: str) -> System:
    config = _read_yaml(exp / "diarize" / name / "model" / "config.yaml", _ModelConfig)
    history = exp / "models" / name / "history.jsonl"
    return System(name, config.decoding, config.provenance, _read_history(history) if history.exists() else [])


def _read_set(exp: Path, name: str, systems: list[str]) -> DataSet:
    folder = exp / "data" / name
    durations = _read_durations(folder / "reco2dur")
    labels = Labels(read_tracks(folder / "rttm"), read_uem(folder / "uem")) if (folder / "rttm").exists() else None
    outputs = {}
    for system in systems:
        path = exp / "diarize" / system / f"{name}.rttm"
        outputs[system] = read_tracks(path)
        if strangers := outputs[system].keys() - durations.keys():
            raise CrossdiarError(f"{path}: recordings that are not in {folder}: {some_of(sorted(strangers))}")
    return DataSet(name, folder, durations, (folder / "simulated").exists(), labels, outputs)


def _read_durations(path: Path) -> dict[str, float]:
    durations = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if fields := line.split():
            try:
                durations[fields[0]] = parse_seconds(" ".join(fields[1:]), "duration")
            except ValueError as error:
                raise CrossdiarError(f"{path}:{number}: {error}") from None
    return durations


def _read_history(path: Path) -> History:
    by_step = {}  # a resumed run logs some steps again
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            try:
                interval = _Interval.model_validate_json(line)
            except ValidationError as error:
                raise CrossdiarError(f"{path}:{number}: {_first_fault(error)}") from None
            by_step[interval.step] = interval.model_dump(exclude_none=True)
    return [by_step[step] for step in sorted(by_step)]


def _read_yaml(path: Path, kind: type[Parsed]) -> Parsed:
    try:
        return TypeAdapter(kind).validate_python(yaml.safe_load(read_text(path)) or {})
    except yaml.YAMLError as error:
        raise CrossdiarError(f"{path}: not valid YAML: {error}") from None
    except ValidationError as error:
        raise CrossdiarError(f"{path}: {_first_fault(error)}") from None


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".removeprefix(": ")
