"""Cheap proof that files have not changed."""

import hashlib
import json
import shlex
from pathlib import Path

from crossdiar.data.sources import is_audio, parse_wav_entry, walk_files

LARGEST_READ = 1 << 20
WORKING_FOLDERS = ("log", "checkpoints", "q")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def file_marks(path: Path) -> dict[str, str]:
    """A mark for each file below a folder, logs and checkpoints aside."""
    return {str(file.relative_to(path)): _mark(file) for file in walk_files(path, skip=WORKING_FOLDERS)}


def fingerprint(path: Path) -> str:
    """Of a file or a folder, with the audio that its wav.scp names and the supervisions beside a manifest."""
    if not path.is_dir():
        return digest([_mark(path), _mark(path.with_name(path.name.replace("recordings", "supervisions")))])
    return digest([file_marks(path), _listed_audio(path / "wav.scp")])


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
        source = parse_wav_entry(line.strip().split(maxsplit=1)[-1], table) if line.strip() else ""
        files = [source] if isinstance(source, Path) else map(Path, _words(source))
        marks += [_mark(file) for file in files if is_audio(file)]
    return marks


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command) if {"'", '"', "\\"} & set(command) else command.split()  # shlex is slow
    except ValueError:
        return []  # the step itself will show the shell's complaint
