"""Diarization metrics and reports. Nothing here imports torch."""
