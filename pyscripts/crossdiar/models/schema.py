"""What the config.yaml of a diarization model, and that of a speaker model, hold."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat

from crossdiar.config import AdaptationConfig, Config, DecodingConfig, FeatureConfig, ModelConfig, Section
from crossdiar.config.diarization import LinkingConfig
from crossdiar.config.files import optional
from crossdiar.config.verification import AdapterConfig, SpeakerModelConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.models.migration import FORMAT

AUTO_DOMAIN, SOURCE_DOMAIN = "auto", "source"


def check_domain_name(name: str) -> str:
    """It names a folder too."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", name) or name in (AUTO_DOMAIN, SOURCE_DOMAIN):
        raise CrossdiarError(f"{name!r} cannot name a domain: use letters, digits and -, and neither auto nor source")
    return name


class Provenance(Section):
    method: str = "pretrain"
    target_labels: bool = False
    tuned_on: str | None = None
    dev_der: float | None = optional(None)


class Signature(Section):
    """Of a domain's audio. pipeline/domains.py makes and uses it."""

    mean: list[float]
    spread: list[PositiveFloat]
    limit: float


class PyanNetConfig(Section):
    """The network of segmentation-3.0, whose sizes are fixed."""

    architecture: Literal["pyannet"] = "pyannet"
    num_speakers: Literal[3] = 3


class PipelineConfig(Section):
    format: int = FORMAT
    provenance: Provenance = Provenance()
    features: FeatureConfig
    model: ModelConfig | PyanNetConfig
    decoding: DecodingConfig
    linking: LinkingConfig | None = optional(None)
    adaptation: AdaptationConfig  # what `crossdiar adapt` starts from: a small model needs other rates than a large one
    domains: list[Annotated[str, AfterValidator(check_domain_name)]] = optional([])
    adapters: AdapterConfig | None = optional(None)  # this and the next are a domain's
    signature: Signature | None = optional(None)

    def tuning(self) -> Config:
        """Its decoding and linking, for a user's settings to be laid over."""
        return Config(decoding=self.decoding, linking=self.linking or LinkingConfig())

    def with_tuning(self, config: Config) -> Self:
        """A copy with the config's decoding and, unless this model has no embedding, its linking."""
        return self.model_copy(update={"decoding": config.decoding, "linking": self.linking and config.linking})


class SpeakerConfig(Section):
    format: int = FORMAT
    kind: Literal["speaker"] = "speaker"
    features: FeatureConfig
    model: SpeakerModelConfig
    domains: list[str] = []
    classifier: SpeakerModelConfig | None = None
    adapters: AdapterConfig | None = None
    whitenings: Annotated[int, Field(ge=0, le=1000)] = optional(0)  # one for each time that it was adapted
    threshold: float | None = None  # the cosine from which `verify` takes two recordings for one speaker
    distance: PositiveFloat = optional(LinkingConfig().distance)  # the `linking.distance` that suits it
    utterance_depth_db: PositiveFloat | None = optional(None)  # in place of `model.depth_db`, for `verify` and `embed`
