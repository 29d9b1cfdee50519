"""The included models. This folder is the diarization model, and its embedding is the speaker model."""

from pathlib import Path

LARGE, INCLUDED = "large", "included"  # the names that --model takes

DIARIZATION = Path(__file__).parent
EMBEDDING = DIARIZATION / "embedding"
