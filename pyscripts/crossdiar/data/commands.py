"""Whether the shell commands of a wav.scp or a manifest may run."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_allowed = ContextVar("commands are allowed", default=False)


@contextmanager
def allow_commands(allowed: bool = True) -> Iterator[None]:
    """Trust the data folders that are opened within the block."""
    token = _allowed.set(allowed)
    try:
        yield
    finally:
        _allowed.reset(token)
