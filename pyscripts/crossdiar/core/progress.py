"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import logging
import sys
import time
from collections.abc import Collection, Iterator

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 10

log = logging.getLogger(__name__)


def progress[T](items: Collection[T], what: str) -> Iterator[T]:
    """Yield the items, and show how far the work on them has come."""
    if sys.stderr.isatty():
        yield from tqdm(items, what, delay=1, leave=False)
        return
    started = last_line = time.monotonic()
    for done, item in enumerate(items):
        if (now := time.monotonic()) - last_line > SECONDS_BETWEEN_LINES:
            log.info("%s: %d of %d, %s left", what, done, len(items), time_left(now - started, done, len(items)))
            last_line = now
        yield item


def time_left(elapsed: float, done: int, total: int) -> str:
    return tqdm.format_interval(elapsed / max(done, 1) * (total - done))
