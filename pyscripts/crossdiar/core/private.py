"""A place for copies of users' audio, which nobody else can read and which does not outlast the work."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crossdiar.core.files import take_lock
from crossdiar.core.overwriting import real_path


@contextmanager
def private_folder(purpose: Path) -> Iterator[Path]:
    """A new folder below TMPDIR. One that a killed process left for the same `purpose`, such as its output, goes."""
    prefix = f"crossdiar-{os.getuid()}-{zlib.crc32(os.fsencode(real_path(purpose))):08x}-"
    for lock in Path(tempfile.gettempdir()).glob(f"{prefix}*/.lock"):
        with suppress(OSError), lock.open("r+") as file:
            if take_lock(file.fileno()):
                shutil.rmtree(lock.parent)
    with (
        tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as name,
        Path(name, ".locking").open("w") as file,
    ):
        take_lock(file.fileno())
        Path(file.name).rename(Path(name, ".lock"))  # so that no other process finds it unlocked
        yield Path(name)
