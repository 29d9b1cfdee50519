"""Every setting, with its default and its checks. The defaults are the paper's experiment."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, cast

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from crossdiar.errors import CrossdiarError, suggestion
from crossdiar.files import read_text, write_text

PRESETS = Path(__file__).parent / "presets"
MAX_SPEAKERS = 32

Fraction = Annotated[float, Field(ge=0, le=1)]
SpeakerCount = Annotated[int, Field(ge=1, le=MAX_SPEAKERS)]
MixtureCount = Annotated[int, Field(ge=1, le=10_000_000)]
Codec = Literal["mu-law", "a-law", "gsm", "amr-nb"]
PoolingName = Literal["mean", "statistics", "attentive", "multi-head"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_stray_booleans(cls, value: Any, info: ValidationInfo) -> Any:
        """YAML reads `yes` and `off` as booleans, which would pass for the numbers 1 and 0."""
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError("takes no yes or no")
        return value


class FeatureConfig(Section):
    sample_rate: Annotated[int, Field(ge=4000, le=48000, multiple_of=200)] = 8000
    num_bins: Annotated[int, Field(ge=8, le=256, multiple_of=4)] = 80


class ModelConfig(Section):
    num_speakers: SpeakerCount = 2
    channels: PositiveInt = 64
    width: PositiveInt = 256
    blocks: PositiveInt = 4
    heads: PositiveInt = 4
    feed_forward: PositiveInt = 1024
    kernel: PositiveInt = 31
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        if self.kernel % 2 == 0:
            raise ValueError("kernel must be odd")
        return self


class ChannelConfig(Section):
    band: tuple[NonNegativeFloat, PositiveFloat] | None = None
    codec: Codec | None = None

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        if self.band and self.band[0] >= self.band[1]:
            raise ValueError("band is [low, high] in Hz")
        return self


class SimulationConfig(Section):
    method: Literal["auto", "sm", "sc"] = "auto"
    num_speakers: Annotated[list[SpeakerCount], Field(min_length=1)] | None = None
    utterances: tuple[PositiveInt, Annotated[int, Field(ge=1, le=1000)]] = (10, 20)
    min_utterance_seconds: NonNegativeFloat = 1.5
    mean_silence: Annotated[float, Field(gt=0, le=60)] | None = None
    level_spread_db: NonNegativeFloat | None = None
    reverb_probability: Fraction = 0.5
    snrs: list[float] = [5, 10, 15, 20]
    channel: ChannelConfig = ChannelConfig()
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _check_utterances(self) -> Self:
        if self.utterances[0] > self.utterances[1]:
            raise ValueError("utterances is [fewest, most]")
        return self


class MixtureCounts(Section):
    train: MixtureCount = 100_000
    train_hours: PositiveFloat | None = None  # stop short of `train` mixtures on reaching this
    dev: MixtureCount = 500
    test: MixtureCount = 500
    target: MixtureCount = 200


class SourceConfig(Section):
    speeds: Annotated[list[Annotated[float, Field(ge=0.5, le=2)]], Field(min_length=1)] = [1.0]


class SpecAugmentConfig(Section):
    frequency_masks: NonNegativeInt = 2
    frequency_bins: NonNegativeInt = 8
    time_masks: NonNegativeInt = 2
    time_frames: NonNegativeInt = 40


class TrainingConfig(Section):
    epochs: PositiveInt = 100
    steps_per_epoch: PositiveInt | None = None
    batch_size: PositiveInt = 64
    chunk_seconds: Annotated[float, Field(ge=1, le=600)] = 50
    optimizer: Literal["adam", "muon"] = "adam"
    learning_rate: PositiveFloat = 0.000395  # the peak of Noam's formula: (256 * 25000) ** -0.5
    schedule: Literal["noam", "linear", "milestones"] = "noam"
    warmup_steps: NonNegativeInt = 25_000
    milestones: list[PositiveInt] = []
    weight_decay: NonNegativeFloat = 0
    gradient_clip: PositiveFloat = 5
    average_last: PositiveInt = 10
    spec_augment: SpecAugmentConfig = SpecAugmentConfig()
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _check_warmup(self) -> Self:
        if self.schedule == "noam" and not self.warmup_steps:
            raise ValueError("the noam schedule needs warmup_steps")
        return self


class AdaptationConfig(TrainingConfig):
    batch_size: Annotated[int, Field(ge=2)] = 64
    learning_rate: PositiveFloat = 0.0001
    schedule: Literal["noam", "linear", "milestones"] = "milestones"
    warmup_steps: NonNegativeInt = 0
    milestones: list[PositiveInt] = [5, 10, 30, 40]
    target_share: Annotated[float, Field(gt=0, lt=1)] = 0.5
    domain_weight: NonNegativeFloat = 0.1
    domain_ramp: Fraction = 0.05
    pooling: PoolingName = "attentive"


class DecodingConfig(Section):
    threshold: Annotated[float, Field(gt=0, lt=1)] = 0.5
    median_frames: Annotated[int, Field(ge=1, le=101)] = 5
    bridge_seconds: NonNegativeFloat = 0
    window_seconds: Annotated[float, Field(ge=10, le=3600)] = 600


class ScoringConfig(Section):
    collar: NonNegativeFloat = 0.25
    ignore_overlaps: bool = False


class ComputeConfig(Section):
    """How the work is done, as opposed to what it is: changing these does not restart a run."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    pass_seconds: PositiveFloat | None = None
    workers: NonNegativeInt | None = None
    checkpoint_minutes: NonNegativeFloat = 5


class Config(Section):
    features: FeatureConfig = FeatureConfig()
    model: ModelConfig = ModelConfig()
    source: SourceConfig = SourceConfig()
    mixtures: MixtureCounts = MixtureCounts()
    simulation: SimulationConfig = SimulationConfig()
    target_simulation: SimulationConfig = SimulationConfig()
    training: TrainingConfig = TrainingConfig()
    adaptation: AdaptationConfig = AdaptationConfig()
    decoding: DecodingConfig = DecodingConfig()
    scoring: ScoringConfig = ScoringConfig()
    compute: ComputeConfig = ComputeConfig()


S = TypeVar("S", bound=Section)


def validate(kind: type[S], values: Any, origin: object) -> S:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise CrossdiarError(f"{origin}: " + "; ".join(_explain(kind, fault) for fault in error.errors())) from None


def _explain(kind: type[Section], fault: Mapping[str, Any]) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] != "extra_forbidden":
        given = "" if isinstance(fault["input"], dict) else f" (given {fault['input']!r:.60})"
        return f"{key}: {fault['msg'].removeprefix('Value error, ')}{given}"
    section, _, name = key.rpartition(".")
    known = list(_keys(kind))
    misplaced = [other for other in known if other.rpartition(".")[2] == name]
    siblings = [other for other in known if other.rpartition(".")[0] == section]
    if key in known:
        return f"unknown key {key}; in a file, indent {name} below `{section.rpartition('.')[2]}:`"
    return f"unknown key {key}{suggestion(key, misplaced or siblings or known)}"


def _keys(kind: type[Section], prefix: str = "") -> Iterator[str]:
    for name, field in kind.model_fields.items():
        yield prefix + name
        if Section in getattr(field.annotation, "__mro__", ()):
            yield from _keys(cast(type[Section], field.annotation), f"{prefix}{name}.")


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would drop a whole section without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    """Quotes the text that the loader would take for a number."""


# PyYAML follows YAML 1.1, in which 1e5 is text.
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
yaml.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, list("-+.0123456789"), _UniqueKeyLoader, _Dumper)


def _parse_yaml(text: str, origin: object) -> Any:
    try:
        return yaml.load(text, _UniqueKeyLoader)
    except (yaml.YAMLError, ValueError) as error:
        if not (isinstance(error, yaml.MarkedYAMLError) and error.problem_mark):
            raise CrossdiarError(f"{origin}: not valid YAML: {' '.join(str(error).split())}") from None
        number = error.problem_mark.line + 1
        line = "".join(text.splitlines()[number - 1 : number])
        raise CrossdiarError(f"{origin}:{number}: not valid YAML: {error.problem}, in {line[:80]!r}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    values = _parse_yaml(read_text(path), path) or {}
    if not isinstance(values, dict):
        raise CrossdiarError(f"{path}: expected sections such as `training:`, with their keys indented below")
    return values


def write_yaml(path: Path, section: Section, heading: str = "") -> None:
    values = section.model_dump(mode="json")
    write_text(path, heading + yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True))


def _overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        is_section = isinstance(base.get(key), dict) and isinstance(value, dict | None)
        merged[key] = _overlay(base[key], value or {}) if is_section else value
    return merged


def _find_config(file: Path | str) -> Path:
    presets = {preset.stem: preset for preset in PRESETS.glob("*.yaml")}
    if not (path := presets.get(str(file), Path(file))).exists():
        raise CrossdiarError(f"{file}: no such file, and not one of the presets: {', '.join(sorted(presets))}")
    return path


def load_config(files: Iterable[Path | str] = (), settings: Iterable[str] = (), base: Config | None = None) -> Config:
    """Lay YAML files or presets over `base` in order, and then settings such as `training.epochs=10`."""
    layers: list[tuple[object, dict[str, Any]]] = [(file, read_yaml(_find_config(file))) for file in files]
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals:
            raise CrossdiarError(f"{setting}: a setting is KEY=VALUE, such as training.epochs=10")
        change = _parse_yaml(text, setting)
        for name in reversed(key.strip().split(".")):
            change = {name: change}
        layers.append((setting, change))

    values = (base or Config()).model_dump()
    for _, layer in layers:
        values = _overlay(values, layer)
    return validate(Config, values, " + ".join(str(origin) for origin, _ in layers))
