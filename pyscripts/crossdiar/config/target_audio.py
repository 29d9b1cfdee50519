"""What `crossdiar adapt` does with the target's audio. The EEND's schedule is the `adaptation` section."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from crossdiar.config.files import Fraction, Section
from crossdiar.config.verification import AugmentationConfig, SpeakerTrainingConfig


class DegradingConfig(Section):
    """Each fraction is the share of the student's chunks that get it."""

    noise: Fraction = 0.8
    snr: tuple[float, float] = (0, 15)
    reverb: Fraction = 0.15


class TargetAudioConfig(Section):
    most_hours: Annotated[float, Field(gt=0, le=100)] = 3
    degrading: DegradingConfig = DegradingConfig()
    whitening: Annotated[float, Field(ge=0, lt=1)] = 0.3
    voices: SpeakerTrainingConfig = SpeakerTrainingConfig(
        epochs=1,
        steps_per_epoch=80,
        batch_size=64,
        chunk_seconds=2,
        optimizer="muon",
        learning_rate=0.0005,
        warmup_steps=10,
        weight_decay=0,
        scale=16,
        augmentation=AugmentationConfig(noise=0.7, snr=(0, 15), reverb=0.15),
    )
    adapter_bottleneck: Annotated[int, Field(ge=1, le=1024)] = 32
    adapter_rate_factor: PositiveFloat = 10
