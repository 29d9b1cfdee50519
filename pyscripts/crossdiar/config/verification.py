"""The settings of the verification recipe. The defaults are for a GPU and a large corpus."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from crossdiar.config.diarization import PoolingName, SpecAugmentConfig, TrainingConfig
from crossdiar.config.files import Fraction, Section, optional

BlockAdapters = Literal["none", "channel", "frequency", "both", "frame"]


class SpeakerModelConfig(Section):
    backbone: Literal["resnet34", "tdnn", "xvector", "campplus"] = "resnet34"
    channels: Annotated[int, Field(ge=2, le=2048)] = 32  # of the first stage
    embedding_size: Annotated[int, Field(ge=2, le=4096)] = 192
    pooling: PoolingName = "statistics"
    normalization: Literal["mean", "level"] = "mean"
    edge_bins: tuple[NonNegativeInt, NonNegativeInt] = (0, 0)  # left out, of the lowest and of the highest
    depth_db: Annotated[float, Field(ge=10, le=200)] = 80  # below the mean energy, where the features are floored


class AdapterConfig(Section):
    block: BlockAdapters = "both"
    embedding: bool = True
    code_size: Annotated[int, Field(ge=1, le=1024)] = 16
    bottleneck: Annotated[int, Field(ge=1, le=1024)] = 32
    shared_code: bool = optional(False)  # one code for all domains: a control, which shows what the label adds


class CacheConfig(Section):
    """The fixed set of crops on which adapters learn when they are given a cache."""

    crops: PositiveInt = 5000
    centre_crops: PositiveInt = 1  # of each speaker; their mean embedding is the speaker's centre
    centre_seconds: Annotated[float, Field(ge=0.5, le=30)] = 6  # of each of those


class AugmentationConfig(Section):
    """Each fraction is the share of crops that get it."""

    reverb: Fraction = 0
    noise: Fraction = 0
    snr: tuple[float, float] = (3, 25)
    other_speaker: Fraction = 0
    equalizer_db: NonNegativeFloat = 0
    level_db: NonNegativeFloat = 0
    narrow_band: Fraction = 0
    pitch: Annotated[float, Field(ge=0, le=0.5)] = 0


class SpeakerTrainingConfig(TrainingConfig):
    epochs: PositiveInt = 70
    batch_size: Annotated[int, Field(ge=2)] = 256
    chunk_seconds: Annotated[float, Field(ge=0.5, le=30)] = 3
    learning_rate: PositiveFloat = 0.002
    schedule: Literal["noam", "linear", "milestones"] = "linear"
    warmup_steps: NonNegativeInt = 2000
    weight_decay: NonNegativeFloat = 0.05
    average_last: PositiveInt = 1
    spec_augment: SpecAugmentConfig = SpecAugmentConfig(frequency_masks=0, time_masks=0)
    augmentation: AugmentationConfig = AugmentationConfig()
    margin: Annotated[float, Field(ge=0, le=1)] = 0.2
    # The share of the run over which the margin rises. A new model that meets all of it at once learns to point every
    # embedding away from every centre, where an angular margin costs least.
    margin_ramp: Fraction = 0
    scale: PositiveFloat = 32


class DomainSimulationConfig(Section):
    """Domains made from device and room responses, for corpora that have none of their own."""

    devices: Annotated[int, Field(ge=3, le=50)] = 4  # the last is left out of training
    utterance_seconds: Annotated[float, Field(ge=1, le=60)] = 4
    utterances_per_session: PositiveInt = 4  # of the dev and test sets; training takes all
    labelled_share: Annotated[float, Field(gt=0, le=1)] = 0.5  # of the training utterances
    snrs: tuple[float, float, float] = (25, 18, 12)  # near, middle and far
    most_trials: Annotated[int, Field(ge=10, le=10_000_000)] = 200_000  # in each list
    seed: NonNegativeInt = 0


class VerificationConfig(Section):
    model: SpeakerModelConfig = SpeakerModelConfig()
    training: SpeakerTrainingConfig = SpeakerTrainingConfig(
        augmentation=AugmentationConfig(reverb=0.3, noise=0.3), margin_ramp=0.3
    )
    classifier: SpeakerModelConfig = SpeakerModelConfig(
        backbone="tdnn", channels=64, embedding_size=32, normalization="level"
    )
    classifier_training: SpeakerTrainingConfig = SpeakerTrainingConfig(epochs=2, warmup_steps=200, margin=0, scale=8)
    adapters: AdapterConfig = AdapterConfig()
    adapter_training: SpeakerTrainingConfig = SpeakerTrainingConfig(epochs=10, warmup_steps=200)
    control_learning_rate: PositiveFloat = 0.0003
    cache: CacheConfig = CacheConfig()
    domains: DomainSimulationConfig = DomainSimulationConfig()
