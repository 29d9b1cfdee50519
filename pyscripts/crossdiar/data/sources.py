"""Find audio files, and give them ids."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from crossdiar.core.errors import CrossdiarError

# A file, or a shell command that prints audio. Only a wav.scp or a manifest can make a command.
AudioSource = Path | str

AUDIO_SUFFIXES = frozenset(
    {
        *(".wav", ".w64", ".rf64", ".flac", ".sph", ".nist", ".aif", ".aiff", ".aifc", ".au", ".caf", ".wv"),
        *(".mp3", ".mp2", ".ogg", ".oga", ".opus", ".m4a", ".m4b", ".aac", ".ac3", ".amr", ".wma", ".mka", ".weba"),
        *(".mp4", ".m4v", ".webm", ".mkv", ".mov", ".avi", ".3gp", ".mpg", ".wmv"),
    }
)


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def label_kind(path: Path) -> str | None:
    """`rttm` or `uem`, for a file with that name or that ending."""
    kind = path.name.rpartition(".")[2].lower()
    return kind if kind in ("rttm", "uem") else None


def walk_files(folder: Path, skip: Sequence[str] = ()) -> Iterator[Path]:
    """Files below a folder in a fixed order, through links. Hidden ones, such as macOS's `._x.wav`, are left out."""
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=_raise_if_forbidden, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in skip)
        base = Path(parent)
        yield from (base / name for name in sorted(names) if not name.startswith("."))


def _raise_if_forbidden(error: OSError) -> None:
    if isinstance(error, PermissionError):
        raise error


def as_id(name: str) -> str:
    """Kaldi's tables and RTTM split on white space."""
    return "_".join(name.split())


def name_recordings(files: Sequence[Path]) -> dict[str, Path]:
    """Ids are the file names without their endings or, where two of those are the same, the paths."""
    if len(named := {as_id(file.stem): file for file in files}) < len(files):
        root = os.path.commonpath([file.absolute().parent for file in files])
        named = _distinct(files, lambda file: as_id("-".join(file.absolute().relative_to(root).with_suffix("").parts)))
    for name in named:
        _require_utf8(name)
    return named


def _require_utf8(name: str) -> None:
    try:
        name.encode()
    except UnicodeEncodeError:
        raise CrossdiarError(f"{os.fsencode(name)!r}: this name is not UTF-8; rename the file") from None


def _distinct(files: Sequence[Path], name: Callable[[Path], str]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for file in files:
        if (other := named.setdefault(name(file), file)) is not file:
            raise CrossdiarError(f"{other} and {file} would both have the id {name(file)}; rename one")
    return named


def parse_wav_entry(entry: str, table: Path) -> AudioSource:
    """What follows the id in a wav.scp.

    A relative path starts at the working directory, as in Kaldi, or else at the nearest folder above the table
    from which it leads to a file: that finds the recipe the table was made in.
    """
    if entry.endswith("|"):
        return entry[:-1].strip()
    if (path := Path(entry)).is_absolute():
        return path
    bases = [Path.cwd(), *table.absolute().parents]
    return next((base / path for base in bases if (base / path).is_file()), path.absolute())


def wav_entry(source: AudioSource) -> str:
    entry = str(source.absolute()) if isinstance(source, Path) else f"{source} |"
    if len(entry.splitlines()) > 1:
        raise CrossdiarError(f"{entry!r}: a wav.scp cannot hold a name with a line break; rename the file")
    _require_utf8(entry)
    return entry
