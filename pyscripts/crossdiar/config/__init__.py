"""Every setting, with its default and its checks, and how files and options are laid over the defaults."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from crossdiar.config.diarization import (
    AdaptationConfig,
    ChannelConfig,
    Codec,
    ComputeConfig,
    DecodingConfig,
    FeatureConfig,
    LinkingConfig,
    MixtureCounts,
    ModelConfig,
    PoolingName,
    ScoringConfig,
    SimulationConfig,
    SourceConfig,
    SpecAugmentConfig,
    TrainingConfig,
)
from crossdiar.config.files import Section, parse_yaml, read_yaml, refuse_decimal_commas, validate, write_yaml
from crossdiar.config.target_audio import TargetAudioConfig
from crossdiar.config.verification import VerificationConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import read_text

__all__ = [
    "DANN_SETTINGS",
    "AdaptationConfig",
    "ChannelConfig",
    "Codec",
    "ComputeConfig",
    "Config",
    "DecodingConfig",
    "FeatureConfig",
    "ModelConfig",
    "PoolingName",
    "Section",
    "SimulationConfig",
    "SpecAugmentConfig",
    "TrainingConfig",
    "load_config",
    "read_yaml",
    "validate",
    "write_yaml",
]

PRESETS = Path(__file__).parents[1] / "presets"
DANN_SETTINGS = tuple(  # which no other method reads
    f"adaptation.{name}" for name in AdaptationConfig.model_fields if name not in TrainingConfig.model_fields
)


class Config(Section):
    features: FeatureConfig = FeatureConfig()
    model: ModelConfig = ModelConfig()
    source: SourceConfig = SourceConfig()
    mixtures: MixtureCounts = MixtureCounts()
    simulation: SimulationConfig = SimulationConfig()
    target_simulation: SimulationConfig = SimulationConfig()
    training: TrainingConfig = TrainingConfig()
    adaptation: AdaptationConfig = AdaptationConfig()
    target_audio: TargetAudioConfig = TargetAudioConfig()
    decoding: DecodingConfig = DecodingConfig()
    linking: LinkingConfig = LinkingConfig()
    scoring: ScoringConfig = ScoringConfig()
    verification: VerificationConfig = VerificationConfig()
    compute: ComputeConfig = ComputeConfig()

    @model_validator(mode="after")
    def _check_bins(self) -> Self:
        if self.features.num_bins % 4 and self.model.architecture in ("bsac", "cb"):
            raise ValueError("features.num_bins must be a multiple of 4, as this model halves it twice")
        return self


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
    layers: list[tuple[object, dict[str, Any]]] = []
    for file in files:
        refuse_decimal_commas(read_text(path := _find_config(file)), file)
        layers.append((file, read_yaml(path)))
    for setting in settings:
        refuse_decimal_commas(setting, "--set")
        key, equals, text = setting.partition("=")
        if not equals:
            raise CrossdiarError(f"{setting}: a setting is KEY=VALUE, such as training.epochs=10")
        change = parse_yaml(text, setting)
        for name in reversed(key.strip().split(".")):
            change = {name: change}
        layers.append((setting, change))

    values = (base or Config()).model_dump()
    for _, layer in layers:
        values = _overlay(values, layer)
    return validate(Config, values, " + ".join(str(origin) for origin, _ in layers))
