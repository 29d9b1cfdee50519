"""What a user asks of adaptation."""

from dataclasses import dataclass
from pathlib import Path

from crossdiar.pretrained import DIARIZATION


@dataclass(frozen=True)
class Request:
    """The options of `crossdiar adapt`, which docs/adaptation.md describes."""

    target: Path
    out: Path
    model: Path = DIARIZATION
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
