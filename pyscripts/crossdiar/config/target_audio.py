"""What `crossdiar adapt` does with the target's audio. The segmenter's schedule is the `adaptation` section."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from crossdiar.config.files import Fraction, Section, optional


class DegradingConfig(Section):
    """Each fraction is the share of the student's chunks that get it."""

    noise: Fraction = 0.8
    snr: tuple[float, float] = (0, 15)
    reverb: Fraction = 0.15


class TargetAudioConfig(Section):
    most_hours: Annotated[float, Field(gt=0, le=100)] = 3
    degrading: DegradingConfig = DegradingConfig()
    whitening: Annotated[float, Field(ge=0, lt=1)] = 0.3
    distillation_steps: PositiveInt = optional(100)
    adapter_bottleneck: Annotated[int, Field(ge=1, le=1024)] = 32
    adapter_rate_factor: PositiveFloat = 10
