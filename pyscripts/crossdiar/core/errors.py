"""The errors that users see without a traceback."""

from collections.abc import Iterable


class CrossdiarError(Exception):
    """Something the user can put right. The message names the file and the cause."""

    exit_status = 1


class Preempted(CrossdiarError):
    """A job was told to stop, and saved its work."""

    exit_status = 75  # EX_TEMPFAIL: try again


class Diverged(CrossdiarError):
    """Training has stopped, because its loss is no longer a number."""


def some_of(names: Iterable[object], most: int = 5) -> str:
    """List a few names for a message: 'a, b and 7 more'."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt name."""
    import difflib

    nearest = difflib.get_close_matches(name, list(known), n=1, cutoff=0)
    return f"; did you mean {nearest[0]}?" if nearest else ""
