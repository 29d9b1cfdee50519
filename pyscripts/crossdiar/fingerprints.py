"""Cheap proof that files have not changed. A mark is a short text that changes whenever one file does."""

import hashlib
import json
import shlex
from collections.abc import Callable
from pathlib import Path

from crossdiar.data.commands import file_or_entry
from crossdiar.data.manifest_files import find_manifest, supervisions_beside
from crossdiar.data.source_kinds import ArkEntry, AudioSource
from crossdiar.data.sources import is_audio, parse_wav_entry, walk_files

LARGEST_READ = 1 << 20
WORKING_FOLDERS = ("log", "checkpoints", "q")
FINISHED, STARTED = ".finished.json", ".started.json"  # a step's record


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def file_marks(path: Path) -> dict[str, str]:
    """A mark for each file below a step's own folder, logs and checkpoints aside."""
    return _marks(path, skip=lambda folder: folder.name in WORKING_FOLDERS)


def _marks(path: Path, skip: Callable[[Path], bool]) -> dict[str, str]:
    return {str(file.relative_to(path)): _mark(file) for file in walk_files(path, skip)}


def _is_working_folder(folder: Path) -> bool:
    """Only beside a step's record. Elsewhere `log` or `q` is a name like any other, such as a speaker's."""
    return folder.name in WORKING_FOLDERS and any(folder.with_name(name).exists() for name in (FINISHED, STARTED))


def fingerprint(path: Path) -> str:
    """A digest of a file or a folder, with the audio that its wav.scp names and a manifest's supervisions."""
    if not path.is_dir():
        beside = supervisions_beside(path) if find_manifest(path) else None
        return digest([_mark(path), _mark(beside or path.with_name(path.name.replace("recordings", "supervisions")))])
    return digest([_marks(path, _is_working_folder), _listed_audio(path / "wav.scp")])


def _mark(file: Path) -> str:
    """Small files count by their content; audio and large files by their size and time."""
    try:
        status = file.stat()
        if is_audio(file) or status.st_size > LARGEST_READ:
            return f"{status.st_size}@{status.st_mtime_ns}"
        return hashlib.sha256(file.read_bytes()).hexdigest()[:16]
    except OSError:
        return "unreadable"


def _listed_audio(table: Path) -> list[str]:
    if not table.is_file():
        return []
    marks = []
    for line in table.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        if line.strip():
            marks += source_marks(parse_wav_entry(line.strip().split(maxsplit=1)[-1], table))
    return marks


def source_marks(source: AudioSource) -> list[str]:
    """The marks of a source's file or archive, or of those that a command names."""
    if isinstance(source, str):
        files = [file for file in map(file_or_entry, _words(source)) if isinstance(file, ArkEntry) or is_audio(file)]
    else:
        files = [source] if isinstance(source, Path | ArkEntry) else []
    return [_mark(file.path if isinstance(file, ArkEntry) else file) for file in files]


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command) if {"'", '"', "\\"} & set(command) else command.split()  # shlex is slow
    except ValueError:
        return []  # the step itself will show the shell's complaint
