"""Speaker diarization that adapts to your own audio."""

__version__ = "0.2.0"

TYPE_CHECKING = False  # importing `typing` for this would slow every command's start
if TYPE_CHECKING:
    from crossdiar.adaptation.api import adapt
    from crossdiar.pipeline.diarizer import Diarizer
    from crossdiar.pipeline.streaming import StreamingDiarizer
    from crossdiar.speakers.embedder import Embedder
    from crossdiar.speakers.enrolment import Enrolment
    from crossdiar.speakers.linking import same_speakers

__all__ = ["Diarizer", "Embedder", "Enrolment", "StreamingDiarizer", "adapt", "same_speakers"]
_MODULES = {
    "Diarizer": "crossdiar.pipeline.diarizer",
    "Embedder": "crossdiar.speakers.embedder",
    "Enrolment": "crossdiar.speakers.enrolment",
    "same_speakers": "crossdiar.speakers.linking",
    "StreamingDiarizer": "crossdiar.pipeline.streaming",
    "adapt": "crossdiar.adaptation.api",
}


def __getattr__(name: str) -> object:
    """They are imported when first asked for, since they bring in torch."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(_MODULES[name]), name)
