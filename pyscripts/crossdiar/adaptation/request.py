"""What a user asks of adaptation."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Request:
    """The options of `crossdiar adapt`, which docs/adaptation.md describes."""

    target: Path
    out: Path
    model: Path | str | None = None  # `large`, `included` or a folder; by default, as much of `large` as can be had
    source: Path | None = None
    dev: Path | None = None
    teacher: Path | None = None
    method: str = "auto"
    use_labels: bool = True
    num_speakers: int | None = None
    max_minutes: float | None = None
    domain: str | None = None
    always_keep: bool = False
    overwrite: bool = False
    student: Path | str | None = None
    tuning: bool = True
    config: Sequence[Path | str] = ()  # YAML files or presets
    settings: Sequence[str] = ()  # such as `adaptation.epochs=10`
