"""Tell which files are lhotse manifests. Every step of a recipe asks, so this imports neither lhotse nor numpy."""

import gzip
import json
import re
import zlib
from contextlib import suppress
from pathlib import Path

from crossdiar.core.errors import CrossdiarError, some_of

_MANIFEST_NAME = re.compile(r"[^.].*\.(jsonl|jsonl\.gz|json\.gz)")
_KIND_IN_NAME = re.compile(r"(?<![a-z])(recordings|cuts)[-_.]")
_KEYS = {
    "recordings": {"id", "sources", "sampling_rate"},
    "cuts": {"id", "start", "duration", "recording"},
    "supervisions": {"id", "recording_id", "start", "duration"},
}
_OPENING_BYTES = 1 << 22  # room for a cut of hours with its supervisions


def find_manifest(path: Path) -> Path | None:
    """The recordings or cuts manifest that a path stands for, if any."""
    if not path.is_dir():
        return path if path.name.removesuffix(".gz").endswith((".json", ".jsonl")) and path.is_file() else None
    found = _manifests_in(path, "recordings") or _manifests_in(path, "cuts")
    if len(found) > 1:
        raise CrossdiarError(f"{path}: has several manifests; name one of {some_of(file.name for file in found)}")
    return found[0] if found else None


def _manifests_in(folder: Path, kind: str) -> list[Path]:
    files = sorted(file for file in folder.iterdir() if _MANIFEST_NAME.fullmatch(file.name) and file.is_file())
    return [file for file in files if kind_of(file) == kind]


def kind_of(path: Path) -> str | None:
    """`recordings`, `cuts` or `supervisions`, by its first item; or by its name, so that a fault in it is reported."""
    with (
        suppress(ValueError, OSError, EOFError, zlib.error),
        (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file,
    ):
        opening = file.read(_OPENING_BYTES).decode("utf-8-sig", "replace").lstrip("[ \t\r\n")
        if isinstance(item := json.JSONDecoder().raw_decode(opening)[0], dict):
            for kind, keys in _KEYS.items():
                if keys <= item.keys():
                    return kind
    return named[1] if (named := _KIND_IN_NAME.search(path.name)) else None


def supervisions_beside(recordings: Path) -> Path | None:
    """The supervisions of the matching name; or, where the name does not say `recordings`, the folder's only ones."""
    if "recordings" in recordings.name:
        path = recordings.with_name(recordings.name.replace("recordings", "supervisions"))
        return path if path.exists() else None
    if len(found := _manifests_in(recordings.parent, "supervisions")) > 1:
        raise CrossdiarError(
            f"{recordings}: has {some_of(file.name for file in found)} beside it; "
            "name the pair X_recordings and X_supervisions"
        )
    return found[0] if found else None
