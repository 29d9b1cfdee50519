"""The files of a model folder, which are replaced together: a reader finds the old model or the new, and no mix."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.files import copy_access, naming_errors, same_content, sync
from crossdiar.core.overwriting import (
    CONFIG_FILE,
    ONNX_EMBEDDING,
    WEIGHTS,
    Conflict,
    check_folder,
    current_rule,
    writing_by,
)

EMBEDDING, DOMAINS = "embedding", "domains"
HISTORY, ADAPTATION, RUN = "history.jsonl", "adaptation.json", ".run"  # how it was made
_FILES = (CONFIG_FILE, WEIGHTS, ONNX_EMBEDDING, HISTORY, ADAPTATION, RUN)

# The new model's folder has these names in turn: while it is written, while the old files go, and while its own move.
_UNFINISHED, _WHOLE, _MOVING = ".unfinished-model", ".whole-model", ".moving-model"


def model_files(folder: Path) -> list[Path]:
    """Whatever has the name of a model's file, the config first. A link counts as a file, and is not followed."""
    found = [folder / name for name in _FILES if (folder / name).is_symlink() or (folder / name).exists()]
    for part in _parts(folder):
        if part.is_dir() and not part.is_symlink():
            found += model_files(part)
        elif part.is_symlink() or part.is_file():
            found.append(part)
    return found


def check_model_folder(out: Path, may_be_same: bool = False) -> None:
    """Refuse a folder that holds another model. If the new one `may_be_same`, `new_model` is left to compare them."""
    check_folder(out)
    finish_replacing(out)
    files = [file for file in model_files(out) if file.name != RUN]
    if files and _is_protected() and not may_be_same:
        raise _conflict(out, files)


@contextmanager
def new_model(out: Path) -> Iterator[Path]:
    """Yield an empty folder. What is saved in it replaces the model in `out` once the block has succeeded."""
    out.mkdir(parents=True, exist_ok=True)
    if _UNFINISHED in out.parts:  # a part of a model that is being written
        yield out
        return
    folder = out / _UNFINISHED
    with _one_at_a_time(out):
        _move_in(out)
        shutil.rmtree(folder, ignore_errors=True)
        try:
            with naming_errors(out, folder):
                folder.mkdir(0o700)
                with writing_by(None):
                    yield folder
                if _is_needed(folder, out):
                    _make_ready(folder, out)
                    folder.rename(out / _WHOLE)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            _move_in(out)


def finish_replacing(out: Path) -> None:
    """Where a process was killed as it put a whole model in place, do the rest."""
    if (out / _WHOLE).exists() or (out / _MOVING).exists():
        with _one_at_a_time(out):
            _move_in(out)


def _is_protected() -> bool:
    return bool((rule := current_rule()) and not rule.overwrite)


def _is_needed(new: Path, out: Path) -> bool:
    """False if the same model is there already. Another is refused, unless it may be replaced."""
    if not _is_protected():
        return True
    old = {file.relative_to(out) for file in model_files(out)}
    names = {file.relative_to(new) for file in model_files(new)}
    notes = {Path(name) for name in (HISTORY, ADAPTATION, RUN)}
    if old - notes == names - notes and all(same_content(new / name, out / name) for name in names - notes):
        return False
    if others := [out / name for name in sorted(old - {Path(RUN)}) if not same_content(new / name, out / name)]:
        raise _conflict(out, others)
    return True


def _conflict(out: Path, files: list[Path]) -> Conflict:
    if (out / WEIGHTS).exists() and (out / CONFIG_FILE).exists():
        return Conflict(out, "holds another model")
    return Conflict(out, f"holds {some_of(file.relative_to(out) for file in files)}, which a model would replace")


def _make_ready(new: Path, out: Path) -> None:
    for file in model_files(new):
        sync(file)
        if (old := out / file.relative_to(new)).is_file():
            copy_access(old, file)
    for file in model_files(out):
        if file.is_dir() and not file.is_symlink():
            raise CrossdiarError(f"{file}: is a folder, where a model has a file; move it, or choose another name")


def _move_in(out: Path) -> None:
    """Any step can be done again, so a kill at any point loses nothing."""
    whole, moving = out / _WHOLE, out / _MOVING
    if whole.is_dir() and not whole.is_symlink():
        for file in model_files(out):
            file.unlink()
        _remove_empty_parts(out)
        whole.rename(moving)
    if moving.is_dir() and not moving.is_symlink():
        for file in reversed(model_files(moving)):
            target = out / file.relative_to(moving)
            if target.parent.resolve() != out.resolve() / target.parent.relative_to(out):
                raise CrossdiarError(f"{target.parent}: is a link, which {moving} cannot be moved through")
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
        shutil.rmtree(moving)


def _parts(folder: Path) -> list[Path]:
    """The folders of the models within a model."""
    domains = folder / DOMAINS
    if domains.is_symlink() or not domains.is_dir():
        return [folder / EMBEDDING, domains]
    return [folder / EMBEDDING, *sorted(part for part in domains.iterdir() if part.is_dir())]


def _remove_empty_parts(folder: Path) -> None:
    for part in (*_parts(folder), folder / DOMAINS):
        if part.is_dir() and not part.is_symlink():
            _remove_empty_parts(part)
            with suppress(OSError):  # it holds a user's files too
                part.rmdir()


@contextmanager
def _one_at_a_time(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some clusters' file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
