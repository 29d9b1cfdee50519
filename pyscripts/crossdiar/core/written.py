"""An output folder's list of the files that crossdiar wrote in it, by which they are told from a user's own."""

import os
import zlib
from collections import defaultdict
from pathlib import Path

LIST = ".written"
REMOVED = "removed"
_SUMMED_BYTES = 1 << 24  # more than a file that is edited by hand has

Listing = dict[str, set[str]]  # the checksums of each path below the folder


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return f"{file.stat().st_size}:{zlib.crc32(stream.read(_SUMMED_BYTES)):08x}"


def add_to_list(folder: Path, name: str, entry: str) -> None:
    """Note a file's checksum, or that it was removed. Lines are only added, so that jobs can share the list."""
    with (folder / LIST).open("ab") as file:
        file.write(os.fsencode(f"{name}\t{entry}\n"))


def read_list(folder: Path) -> Listing:
    listing: Listing = defaultdict(set)
    for line in (folder / LIST).read_bytes().splitlines() if (folder / LIST).is_file() else []:
        name, _, entry = os.fsdecode(line).partition("\t")
        if entry == REMOVED:
            listing.pop(name, None)
        else:
            listing[name].update(entry.split())
    return dict(listing)


def is_as_written(folder: Path, name: str, listing: Listing) -> bool:
    """Whether crossdiar wrote the file, and nobody has edited it. Stored data folders may list names alone."""
    file = folder / name
    if name not in listing or file.is_symlink() or not file.is_file():
        return False
    return not listing[name] or checksum(file) in listing[name]
