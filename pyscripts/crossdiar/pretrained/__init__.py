"""The included models. This folder is the diarization model, and its embedding is the speaker model."""

from pathlib import Path

DIARIZATION = Path(__file__).parent
EMBEDDING = DIARIZATION / "embedding"
