"""Download files side by side, into memory, so that one that fails or is given up leaves nothing on the disk."""

import io
import logging
import sys
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from tqdm import tqdm

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.progress import SECONDS_BETWEEN_LINES

_POLL_SECONDS = 0.05

log = logging.getLogger(__name__)


class Patience(NamedTuple):
    """How long a server may send nothing, in seconds. No limit is set on a download as a whole."""

    before_first_byte: float
    between_bytes: float


class Download(threading.Thread):
    """A daemon thread, since no timeout of a socket ends a look-up of a name that hangs."""

    def __init__(self, url: str, size: int, patience: Patience) -> None:
        super().__init__(daemon=True)
        self.url, self.size, self.patience = url, size, patience
        self.content, self.last_received = io.BytesIO(), time.monotonic()
        self.fault: str | None = "does not answer"  # None once the server has sent all
        self.given_up = False

    def run(self) -> None:
        import pooch
        import requests

        try:
            pooch.HTTPDownloader(timeout=2 * max(self.patience))(self.url, self, None)
            self.fault = None
        except CrossdiarError as error:
            self.fault = str(error)
        except requests.HTTPError as error:
            self.fault = f"answers with status {getattr(error.response, 'status_code', None)}"
        except requests.exceptions.SSLError:
            self.fault = "has no certificate that is trusted here"
        except OSError, ValueError:  # the texts of these are many lines of a library's insides
            self.fault = "cut the download off" if self.content.tell() else "cannot be reached"

    def write(self, chunk: bytes) -> None:
        if self.given_up:
            raise CrossdiarError(self.fault)
        if self.content.tell() + len(chunk) > self.size:
            raise CrossdiarError("sent another file than the pinned one")
        self.content.write(chunk)
        self.last_received, self.fault = time.monotonic(), "stopped sending"

    def flush(self) -> None:
        """pooch takes this object for a file."""

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]  # a mirror's password stays out of messages

    def is_worth_waiting_for(self) -> bool:
        limit = self.patience.between_bytes if self.content.tell() else self.patience.before_first_byte
        return self.is_alive() and time.monotonic() - self.last_received < limit


def run_downloads(downloads: Sequence[Download], what: str) -> None:
    """Until each has ended or has been silent too long. Progress shows only once there is some."""
    total, bar, last_line = sum(each.size for each in downloads), None, None
    for download in downloads:
        download.start()
    try:
        while waiting := [each for each in downloads if each.is_worth_waiting_for()]:
            waiting[0].join(_POLL_SECONDS)
            if not (done := sum(each.content.tell() for each in downloads)):
                continue
            if sys.stderr.isatty():
                bar = bar or tqdm(desc=f"downloading {what}", total=total, unit="B", unit_scale=True, leave=False)
                bar.update(done - bar.n)
            elif last_line is None or time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
                log.info("downloading %s: %.0f of %.0f MB", what, done / 1e6, total / 1e6)
                last_line = time.monotonic()
    finally:
        for download in downloads:
            download.given_up = True
        if bar:
            bar.close()
