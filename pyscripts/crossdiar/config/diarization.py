"""The settings of the diarization recipe. The defaults are the paper's experiment."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from crossdiar.config.files import Fraction, Section, optional

MAX_SPEAKERS = 32

SpeakerCount = Annotated[int, Field(ge=1, le=MAX_SPEAKERS)]
MixtureCount = Annotated[int, Field(ge=1, le=10_000_000)]
Codec = Literal["mu-law", "a-law", "gsm", "amr-nb"]
PoolingName = Literal["mean", "statistics", "attentive", "multi-head"]


class FeatureConfig(Section):
    sample_rate: Annotated[int, Field(ge=4000, le=48000, multiple_of=200)] = 8000
    num_bins: Annotated[int, Field(ge=8, le=256)] = 80


class ModelConfig(Section):
    architecture: Literal["bsac", "cb", "sa", "eda"] = optional("bsac")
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


class VarietyConfig(Section):
    """What brings mixtures closer to life. Each fraction is the share of mixtures that get it."""

    same_room: Fraction = 0
    similar_voices: Fraction = 0
    interlude: Fraction = 0
    background: Fraction = 0
    turn_level_db: Annotated[float, Field(ge=0, le=30)] = 0
    channels: list[ChannelConfig] = []


class SimulationConfig(Section):
    method: Literal["auto", "sm", "sc", "replay"] = "auto"
    num_speakers: Annotated[list[Annotated[int, Field(ge=1, le=100)]], Field(min_length=1)] | None = None
    utterances: tuple[PositiveInt, Annotated[int, Field(ge=1, le=1000)]] = (10, 20)
    min_utterance_seconds: NonNegativeFloat = 1.5
    mean_silence: Annotated[float, Field(gt=0, le=60)] | None = None
    level_spread_db: NonNegativeFloat | None = None
    reverb_probability: Fraction = 0.5
    snrs: list[float] = [5, 10, 15, 20]
    channel: ChannelConfig = ChannelConfig()
    replay_seconds: Annotated[float, Field(ge=5, le=3600)] = optional(90.0)
    variety: VarietyConfig = optional(VarietyConfig())
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _check_utterances(self) -> Self:
        if self.utterances[0] > self.utterances[1]:
            raise ValueError("utterances is [fewest, most]")
        if self.variety.channels and self.channel != ChannelConfig():
            raise ValueError("give channel or variety.channels, not both")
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
    equal_exposure: bool = optional(False)  # the source's chunks come on top of `batch_size`, and not out of it
    dann_rate_factor: PositiveFloat = optional(1.0)
    domain_weight: NonNegativeFloat = 0.1
    domain_ramp: Fraction = 0.05
    head_rate_factor: PositiveFloat = optional(1.0)
    pooling: PoolingName = "attentive"


class DecodingConfig(Section):
    threshold: Annotated[float, Field(gt=0, lt=1)] = 0.5
    overlap_threshold: Annotated[float, Field(gt=0, lt=1)] | None = optional(None)  # a lower one, for a second speaker
    median_frames: Annotated[int, Field(ge=1, le=101)] = 5
    bridge_seconds: NonNegativeFloat = 0
    min_speech_seconds: Annotated[float, Field(ge=0, le=10)] = optional(0.0)
    decoder: Literal["threshold", "k2"] = optional("threshold")
    switch_cost: NonNegativeFloat = optional(1.0)
    window_seconds: Annotated[float, Field(ge=10, le=3600)] = 600


class LinkingConfig(Section):
    method: Literal["refined", "agglomerative", "spectral"] = optional("refined")
    num_speakers: SpeakerCount | None = optional(None)  # for a model whose recordings all have so many
    window_seconds: Annotated[float, Field(ge=2, le=120)] = 12
    hop_seconds: Annotated[float, Field(ge=0.5)] = 9
    distance: PositiveFloat = 0.24
    chance_seconds: NonNegativeFloat = 2.5  # a mean embedding varies as if it had one independent chunk in this long

    @model_validator(mode="after")
    def _check_hop(self) -> Self:
        if self.hop_seconds > self.window_seconds:
            raise ValueError("hop_seconds cannot be more than window_seconds")
        return self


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
