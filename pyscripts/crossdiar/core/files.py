"""Reading text, and writing files so that a reader sees all of one or none of it."""

import fcntl
import filecmp
import itertools
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.overwriting import Conflict, current_rule, is_stream, objection, real_path
from crossdiar.core.written import LIST, REMOVED, add_to_list, checksum


@dataclass
class _Changes:
    cleanup: ExitStack
    new: dict[Path, Path] = field(default_factory=dict)  # each output's scratch file
    removed: list[Path] = field(default_factory=list)


_scratch_numbers = itertools.count()
_pending = ContextVar[_Changes | None]("the changes that wait for the end of a block", default=None)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise CrossdiarError(f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8") from None


@contextmanager
def all_or_none() -> Iterator[None]:
    """Files that are written or removed in the block change only at its end, once all are whole and allowed."""
    with _changes() as changes:
        token = _pending.set(changes)
        try:
            yield
        finally:
            _pending.reset(token)


@contextmanager
def atomic_path(path: Path, durable: bool = False) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has succeeded; if `durable`, once it is on the disk.

    Links, devices and pipes are written through, a file keeps its mode, and the rule in overwriting.py is kept to.
    """
    with _changes() as changes:
        if is_stream(path):
            folder = Path(changes.cleanup.enter_context(tempfile.TemporaryDirectory()))
        else:
            (folder := real_path(path).parent).mkdir(parents=True, exist_ok=True)
        scratch = folder / f".part{os.getpid()}.{next(_scratch_numbers)}.{path.name[-50:]}"  # writers go by the ending
        changes.cleanup.callback(scratch.unlink, missing_ok=True)
        with naming_errors(path, scratch):
            scratch.unlink(missing_ok=True)
            scratch.touch(0o600 if path.exists() else 0o666, exist_ok=False)
            yield scratch
            if durable:
                sync(scratch)
        changes.new[path] = scratch


def remove(path: Path) -> None:
    """Remove an output that is out of date. Within `all_or_none`, this comes before any file is put in place."""
    with _changes() as changes:
        changes.removed.append(path)


@contextmanager
def _changes() -> Iterator[_Changes]:
    if changes := _pending.get():
        yield changes
        return
    with ExitStack() as cleanup:
        yield (changes := _Changes(cleanup))
        _apply(changes)


def _apply(changes: _Changes) -> None:
    kept = {path: cause for path in changes.new if (cause := objection(path))}
    for path, cause in kept.items():
        if not same_content(changes.new[path], path):
            raise Conflict(path, cause)
    new = {path: scratch for path, scratch in changes.new.items() if path not in kept}
    for path, scratch in new.items():
        with naming_errors(path, scratch):
            _prepare(path, scratch)
    for path in changes.removed:
        if path not in changes.new:
            path.unlink(missing_ok=True)
            if (path.parent / LIST).exists():
                add_to_list(path.parent, path.name, REMOVED)
        elif path in new and not is_stream(path):
            real_path(path).unlink(missing_ok=True)
    for path, scratch in new.items():
        with naming_errors(path, scratch):
            _put_in_place(path, scratch)


def _prepare(path: Path, scratch: Path) -> None:
    """A file is listed before it is in place, so that a command that is killed can be run again."""
    if is_stream(path):
        return
    rule = current_rule()
    if rule and (place := rule.place_in_list(path)):
        add_to_list(*place, checksum(scratch))
    elif (path.parent / LIST).exists() and not (rule and rule.files):  # a data folder that no command line named
        add_to_list(path.parent, path.name, checksum(scratch))
    if path.exists():
        copy_access(path, scratch)


def _put_in_place(path: Path, scratch: Path) -> None:
    if is_stream(path):
        with scratch.open("rb") as source, path.open("ab") as stream:
            shutil.copyfileobj(source, stream)
        return
    scratch.replace(target := real_path(path))
    if rule := current_rule():
        rule.written.add(target)


@contextmanager
def naming_errors(path: Path, scratch: Path) -> Iterator[None]:
    """A full disk names no file by itself, and a scratch file's name means nothing to the user."""
    try:
        yield
    except OSError as error:
        if error.filename is None or str(error.filename).startswith(str(scratch)):
            error.filename = str(path)
        raise


def same_content(one: Path, other: Path) -> bool:
    filecmp.clear_cache()  # it goes by sizes and times, which two quick writes can share
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)


def copy_access(old: Path, new: Path) -> None:
    """The group and the owner too, as far as the system lets us give them."""
    status = old.stat()
    with suppress(OSError):
        os.chown(new, -1, status.st_gid)
        os.chown(new, status.st_uid, -1)
    new.chmod(stat.S_IMODE(status.st_mode))


def sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def remove_scratch_files(folder: Path) -> None:
    """Those that `atomic_path` left when its process was killed."""
    for scratch in folder.rglob(".part[0-9]*.*"):
        scratch.unlink(missing_ok=True)


def take_lock(descriptor: int) -> bool:
    """False if another has it. It lasts while any process has the file open, however they end."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)  # some clusters' file systems have no locks
    return True


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("a") as file:
        if not take_lock(file.fileno()):
            raise CrossdiarError(f"{folder}: another run is writing here; wait for it, or choose another folder")
        yield


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
