"""Where a recording's audio comes from. Every kind of source can be read more than once."""

import weakref
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.data.file_views import seekable_copy

if TYPE_CHECKING:  # `crossdiar --help` imports this module, and numpy would be most of its time
    import numpy as np

STDIN = Path("-")


class SeveralTracks(CrossdiarError):
    """A file has more than one sound track, and none was picked."""


@dataclass(frozen=True, eq=False)
class Samples:
    """Audio that is in memory already."""

    frames: np.ndarray  # (frames, channels)
    rate: int

    def __str__(self) -> str:
        return "the array"


@dataclass(frozen=True, eq=False)
class Stream:
    """An audio file's bytes, from a pipe or a file object."""

    file: IO[bytes]
    name: str

    @cached_property
    def copy(self) -> IO[bytes]:
        try:
            copy = seekable_copy(self.file)
        except TypeError, UnicodeDecodeError:
            raise CrossdiarError(f"{self}: gives text; open it in binary mode") from None
        weakref.finalize(self, copy.close)
        return copy

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class ArkEntry:
    """One audio file within a Kaldi archive."""

    path: Path
    offset: int  # in bytes

    def __str__(self) -> str:
        return f"{self.path}:{self.offset}"


@dataclass(frozen=True)
class Track:
    """One of a file's sound tracks."""

    source: AudioSource
    number: int  # counted from 1

    def __str__(self) -> str:
        return str(self.source)


@dataclass(frozen=True)
class Mix:
    """Sources mixed down to one channel, as by `crossdiar wav`."""

    sources: tuple[AudioSource, ...]
    channels: tuple[int, ...] = ()  # those to take of each source, counted from 1; by default all

    def __str__(self) -> str:
        return some_of(self.sources)


# A `str` is a command that prints audio. Only a wav.scp or a manifest can make one.
AudioSource = Path | str | ArkEntry | Samples | Stream | Track | Mix


def on_track(source: AudioSource, track: int | None) -> AudioSource:
    if track is not None and track < 1:
        raise CrossdiarError(f"{source}: no sound track {track}; they are counted from 1")
    return Track(source, track) if track else source


def file_source(path: Path) -> Path | Stream:
    """`-` is standard input. Like any other pipe it can be read only once, and so becomes a stream."""
    if path == STDIN:
        return Stream(open(0, "rb", closefd=False), "standard input")
    return Stream(path.open("rb"), str(path)) if path.is_fifo() else path
