"""Where a recording's audio comes from. Every kind of source can be read more than once."""

import io
import os
import shutil
import tempfile
import weakref
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np

from crossdiar.core.errors import CrossdiarError, some_of

STDIN = Path("-")
_BUFFER_BYTES = 1 << 16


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
        except (TypeError, UnicodeDecodeError):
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

    source: "AudioSource"
    number: int  # counted from 1

    def __str__(self) -> str:
        return str(self.source)


@dataclass(frozen=True)
class Mix:
    """Sources mixed down to one channel, as by `crossdiar wav`."""

    sources: tuple["AudioSource", ...]
    channels: tuple[int, ...] = ()  # those to take of each source, counted from 1; by default all

    def __str__(self) -> str:
        return some_of(self.sources)


# A `str` is a command that prints audio. Only a wav.scp or a manifest can make one.
AudioSource = Path | str | ArkEntry | Samples | Stream | Track | Mix


def as_float(samples: np.ndarray) -> np.ndarray:
    """float32 of the same shape, in which full scale is 1."""
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    scaled = np.multiply(samples, 2.0 ** (1 - 8 * samples.itemsize), dtype=np.float32)
    return scaled - 1 if samples.dtype.kind == "u" else scaled


def on_track(source: AudioSource, track: int | None) -> AudioSource:
    if track is not None and track < 1:
        raise CrossdiarError(f"{source}: no sound track {track}; they are counted from 1")
    return Track(source, track) if track else source


def file_source(path: Path) -> Path | Stream:
    """`-` is standard input. Like any other pipe it can be read only once, and so becomes a stream."""
    if path == STDIN:
        return Stream(open(0, "rb", closefd=False), "standard input")
    return Stream(path.open("rb"), str(path)) if path.is_fifo() else path


def seekable_copy(file: IO[bytes]) -> IO[bytes]:
    """Decoders seek, which a pipe cannot. The copy has no name on the disk, and is gone once it is closed."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    copy.flush()
    return copy


def view(file: IO[bytes], name: str, start: int = 0) -> BinaryIO:
    """An open file from a byte on, with a read position of its own. Headerless formats are known by the `name`."""
    return io.BufferedReader(_View(file, name, start), _BUFFER_BYTES)


class _View(io.RawIOBase):
    def __init__(self, file: IO[bytes], name: str, start: int) -> None:
        self.name, self._descriptor, self._start, self._position = name, file.fileno(), start, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = os.preadv(self._descriptor, [buffer], self._start + self._position)
        self._position += count
        return count

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        size = os.fstat(self._descriptor).st_size - self._start
        self._position = max((0, self._position, size)[whence] + offset, 0)
        return self._position
