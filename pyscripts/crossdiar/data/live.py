"""Read audio from a pipe as it comes: 16-bit samples with no header, or any container."""

import logging
import os
from collections.abc import Iterator

import numpy as np

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import as_mono
from crossdiar.data.boundaries import SIGNATURE, SIGNATURE_BYTES
from crossdiar.data.decoding import Blocks
from crossdiar.data.samples import as_float

READ_BYTES = 4096
_ADVICE = "for 16-bit mono samples with no header, give their sample rate with --rate"

log = logging.getLogger(__name__)


class RawSamples:
    """Turns bytes into samples, and keeps half a sample for the next call."""

    def __init__(self) -> None:
        self._rest = b""

    def __call__(self, data: bytes) -> np.ndarray:
        """Signed 16-bit little-endian -> float32, (samples,)."""
        data = self._rest + data
        self._rest = data[len(data) // 2 * 2 :]
        return as_float(np.frombuffer(data, "<i2", len(data) // 2))


class _Pipe:
    """A read returns what has come, where a buffered file would wait for all that was asked for."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self.opening = descriptor, b""
        while len(self.opening) < SIGNATURE_BYTES and (more := os.read(descriptor, READ_BYTES)):
            self.opening += more

    def read(self, size: int = READ_BYTES) -> bytes:
        data, self.opening = self.opening[:size], self.opening[size:]
        return data or os.read(self._descriptor, size)


def read_live(descriptor: int, name: str, rate: int | None = None, track: int | None = None) -> Blocks:
    """Mono blocks, (samples,), all at one rate. Given a `rate`, the bytes are samples unless they start as a file."""
    if os.isatty(descriptor):
        raise CrossdiarError(f"{name}: is a terminal; pipe audio into it, or name a file")
    if not (pipe := _Pipe(descriptor)).opening:
        raise CrossdiarError(f"{name}: ended before any audio came")
    if rate and not SIGNATURE.match(pipe.opening):
        samples = RawSamples()
        yield from ((samples(data), rate) for data in iter(pipe.read, b""))
    else:
        yield from as_mono(_decode(pipe, name, track))


def _decode(pipe: _Pipe, name: str, track: int | None) -> Iterator[tuple[np.ndarray, int]]:
    import av

    from crossdiar.data import containers

    advice = "name the file if it cannot be played from a pipe" if SIGNATURE.match(pipe.opening) else _ADVICE
    try:
        with containers.open_container(pipe, live=True) as container:  # type: ignore[arg-type]
            decoder = containers.TrackDecoder(container, containers.pick_track(container, track, name), name, live=True)
            yield from decoder
    except (av.FFmpegError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise CrossdiarError(f"{name}: not audio that can be decoded ({cause}); {advice}") from None
    if decoder.broke_off or (decoder.packets > 1 and not decoder.clock.position):
        raise CrossdiarError(f"{name}: cannot be decoded from {decoder.clock.position:.1f} s on; {advice}")
    for remark in decoder.clock.remarks():
        log.warning("warning: %s: %s", name, remark)
