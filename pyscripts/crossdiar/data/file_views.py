"""Seekable files for decoders: a copy of a pipe, and a view of a part of a file."""

import io
import os
import shutil
import tempfile
from typing import IO, Any, BinaryIO

_BUFFER_BYTES = 1 << 16


def seekable_copy(file: IO[bytes]) -> IO[bytes]:
    """Decoders seek, which a pipe cannot. The copy has no name on the disk, and is gone once it is closed."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    copy.flush()
    return copy


def view(file: IO[bytes], name: str, start: int, end: int) -> BinaryIO:
    """Those bytes of an open file, with a read position of their own. Headerless formats are known by the `name`."""
    return io.BufferedReader(_View(file, name, start, end - start), _BUFFER_BYTES)


class _View(io.RawIOBase):
    def __init__(self, file: IO[bytes], name: str, start: int, size: int) -> None:
        self.name, self._descriptor, self._start, self._size, self._position = name, file.fileno(), start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        wanted = memoryview(buffer)[: max(self._size - self._position, 0)]
        count = os.preadv(self._descriptor, [wanted], self._start + self._position)
        self._position += count
        return count

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max((0, self._position, self._size)[whence] + offset, 0)
        return self._position
