"""Find a corpus's files by name, since layouts differ from one release to the next."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.sources import walk_files

log = logging.getLogger(__name__)


class Files:
    """Every file below a folder. Names match in either case: copies from CD-ROM are often in capitals."""

    def __init__(self, root: Path) -> None:
        if not root.exists():
            raise CrossdiarError(f"{root}: no such file or folder")
        self.root = root.absolute()
        self.all = list(walk_files(self.root)) if root.is_dir() else [self.root]

    def named(self, name: str) -> Path:
        """The first of that name: each disc of a release repeats its tables."""
        for file in self.all:
            if file.name.lower() == name:
                return file
        raise CrossdiarError(f"{self.root}: found no {name} in it")

    def by_stem(self, suffix: str) -> dict[str, Path]:
        return {file.stem.lower(): file for file in self.all if file.suffix.lower() == suffix}


def name_releases(folders: Sequence[Path], known: Collection[str]) -> dict[str, Path]:
    """LDC releases by catalogue number, which is the name of each folder."""
    releases = {folder.absolute().name: folder for folder in folders}
    for number, folder in releases.items():
        if number not in known:
            raise CrossdiarError(f"{folder}: expected a folder, or a link to one, named {' or '.join(known)}")
    if absent := [number for number in known if number not in releases]:
        log.warning("warning: going on without %s", ", ".join(absent))
    return releases
