"""Speaker diarization that adapts to your own audio."""

__version__ = "0.1.0"
