"""The one rule of what a command may replace. docs/commands.md states it, and `files.atomic_path` keeps to it."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, cached_property
from pathlib import Path

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.written import LIST, is_as_written, read_list

WEIGHTS, CONFIG_FILE, ONNX_EMBEDDING = "model.safetensors", "config.yaml", "embedding.onnx"


class Conflict(CrossdiarError):
    """Something that only --overwrite may replace is in the way."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}; choose another name, or add --overwrite")


class Rule:
    """What one command may replace: the `files` that the user named, and what crossdiar wrote in the named `folders`.

    `inputs` yields every file that the command reads. It is called only once an output is found to exist.
    """

    def __init__(
        self,
        files: Iterable[Path] = (),
        folders: Iterable[Path] = (),
        inputs: Callable[[], Iterable[Path]] = tuple,
        overwrite: bool = False,
    ) -> None:
        self.files, self.folders = set(map(real_path, files)), list(map(real_path, folders))
        self.overwrite, self._inputs, self._listing = overwrite, inputs, cache(read_list)
        self.written: set[Path] = set()

    @cached_property
    def _input_ids(self) -> set[tuple[int, int]]:
        return set(filter(None, map(_file_id, self._inputs())))

    def place_in_list(self, path: Path) -> tuple[Path, str] | None:
        """Which folder lists a file below a named one, and by what name. A data folder lists its own files."""
        parent = real_path(path.parent)
        for named in self.folders:
            if parent.is_relative_to(named):
                folder = parent if (parent / LIST).exists() else named
                return folder, str((parent / path.name).relative_to(folder))
        return None

    def objection(self, path: Path) -> str | None:
        if self.overwrite or not path.is_file() or is_stream(path) or real_path(path) in self.written:
            return None
        if _file_id(path) in self._input_ids:
            return "is an input too, and would be replaced"
        if _is_of_a_model(real_path(path)):
            return "is part of a model"
        if not os.access(path, os.W_OK):
            return "is read-only"
        if real_path(path) in self.files:
            return None
        if (place := self.place_in_list(path)) and is_as_written(*place, self._listing(place[0])):
            return None
        return "would be replaced, and you did not name it"


_rule = ContextVar[Rule | None]("the rule for writing", default=None)


@contextmanager
def writing_by(rule: Rule | None) -> Iterator[None]:
    """Hold this thread's writes to a rule. With None, as for a command's own checkpoints, anything is replaced."""
    token = _rule.set(rule)
    try:
        yield
    finally:
        _rule.reset(token)


def current_rule() -> Rule | None:
    return _rule.get()


def overwrite_given() -> bool:
    return bool((rule := _rule.get()) and rule.overwrite)


def objection(path: Path) -> str | None:
    """Why `path` may not be given another content, or None if it may."""
    return rule.objection(path) if (rule := _rule.get()) else None


def count_as_named(path: Path) -> None:
    """For a file that is one with a named output, as an ark's own index is."""
    if rule := _rule.get():
        rule.files.add(real_path(path))


def check_outputs(paths: Iterable[Path], may_be_same: Callable[[Path], bool] = lambda path: True) -> None:
    """Refuse, before the work, what is sure to be refused after it. `may_be_same` tells if a file could be a result."""
    seen = set()
    for path in paths:
        if is_stream(path):
            continue
        if path.is_dir():
            raise CrossdiarError(f"{path}: is a folder; name a file")
        if (real := real_path(path)) in seen:
            raise CrossdiarError(f"{path}: two outputs would have this name; choose another for one")
        seen.add(real)
        check_folder(real.parent)
        if (cause := objection(path)) and not may_be_same(path):
            raise Conflict(path, cause)


def check_folder(path: Path) -> None:
    """Refuse a folder that can be neither made nor written to."""
    nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
    if not nearest.is_dir():
        raise CrossdiarError(f"{nearest}: is a file; name a folder to write to")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise CrossdiarError(f"{nearest}: you may not write in this folder")


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises on a loop of links, before Python 3.13


def is_stream(path: Path) -> bool:
    """A device or a pipe, or an open descriptor such as /dev/stdout, even where that leads to a file."""
    if not path.exists() or path.is_dir():
        return False
    if not path.is_file():
        return True
    while real_path(path.parent) != real_path(Path("/dev/fd")):
        if not path.is_symlink():
            return False
        path = path.parent / path.readlink()
    return True


def _is_of_a_model(file: Path) -> bool:
    return file.name in (WEIGHTS, CONFIG_FILE, ONNX_EMBEDDING) and file.with_name(WEIGHTS).is_file()


def _file_id(path: Path) -> tuple[int, int] | None:
    """The same for every link to a file."""
    try:
        status = path.stat()
    except OSError, ValueError:
        return None
    return status.st_dev, status.st_ino
