"""Find audio files, and give them ids."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.commands import as_command, file_or_entry, wav_command
from crossdiar.data.rttm import COMMENT_MARKS
from crossdiar.data.source_kinds import ArkEntry
from crossdiar.data.source_kinds import AudioSource as AudioSource

AUDIO_SUFFIXES = frozenset(
    {
        *(".wav", ".w64", ".rf64", ".flac", ".sph", ".nist", ".aif", ".aiff", ".aifc", ".au", ".caf", ".wv"),
        *(".mp3", ".mp2", ".ogg", ".oga", ".opus", ".m4a", ".m4b", ".aac", ".ac3", ".amr", ".wma", ".mka", ".weba"),
        *(".mp4", ".m4v", ".webm", ".mkv", ".mov", ".avi", ".3gp", ".mpg", ".wmv", ".flv", ".m2ts", ".mpeg"),
        *(".gsm", ".awb", ".3ga", ".spx", ".ape", ".shn"),
    }
)


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def label_kind(path: Path) -> str | None:
    """`rttm` or `uem`, for a file with that name or that ending."""
    kind = path.name.rpartition(".")[2].lower()
    return kind if kind in ("rttm", "uem") else None


def walk_files(folder: Path, skip: Callable[[Path], bool] = lambda folder: False) -> Iterator[Path]:
    """Files below a folder in a fixed order, through links. Hidden ones, such as macOS's `._x.wav`, are left out."""
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=_raise_if_forbidden, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        base = Path(parent)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and not skip(base / name))
        yield from (base / name for name in sorted(names) if not name.startswith("."))


def _raise_if_forbidden(error: OSError) -> None:
    if isinstance(error, PermissionError):
        raise error


def as_id(name: str) -> str:
    """Kaldi's tables and RTTM split on white space, and a UEM's line must not start as a comment or a BOM does."""
    text = "_".join(name.split()) or "_"
    return f"_{text[1:]}" if text.startswith((*COMMENT_MARKS, "\ufeff")) else text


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
    """What follows the id in a wav.scp: a command and `|`, a file, or `ARCHIVE:OFFSET`."""
    if entry.endswith("|"):
        return as_command(entry[:-1].strip())
    if isinstance(source := file_or_entry(entry), ArkEntry):
        return ArkEntry(locate(source.path, table), source.offset)
    return locate(source, table)


def locate(path: Path, table: Path) -> Path:
    """The file that a table names.

    A relative path starts at the working directory, as in Kaldi, or else at the nearest folder above the table
    from which it leads to a file: that finds the recipe the table was made in.
    """
    if path.is_absolute():
        return path
    bases = [Path.cwd(), *table.absolute().parents]
    return next((base / path for base in bases if (base / path).is_file()), path.absolute())


def wav_entry(source: AudioSource) -> str:
    if isinstance(source, Path):
        source = source.absolute()
        if source.name.endswith("|") or source.name[-1:].isspace():  # it would be read back as a command, or cut
            source = wav_command([source])
    entry = f"{source} |" if isinstance(source, str) else str(source)
    if len(entry.splitlines()) > 1:
        raise CrossdiarError(f"{entry!r}: a wav.scp cannot hold a name with a line break; rename the file")
    _require_utf8(entry)
    return entry
