"""Decode a sound track with FFmpeg, on a player's clock. The file need not be seekable."""

import math
import re
from collections.abc import Iterator
from typing import IO, Any

import av
import numpy as np

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.data import clock
from crossdiar.data.clock import DRIFT_SECONDS, Clock, refuse_too_long
from crossdiar.data.samples import as_float
from crossdiar.data.source_kinds import SeveralTracks

BLOCK_FRAMES, _LIVE_FRAMES = 1 << 17, 1 << 9
_COMFORT_NOISE_BYTES = 8  # AMR marks pauses with packets this small, which FFmpeg does not decode
_UNTIMED = ("mp3", "aac")  # their frames carry no times, and FFmpeg's count goes wrong at damage or a new sample rate
_LARGEST_FRAME = 2881  # bytes, of MP3
_TAG = re.compile(rb"ID3[\2-\4]\0.([\0-\x7f]{4})|^\0*(?:TAG|LYRICS)|APETAGEX", re.DOTALL)
_FAR_PROBE = {"analyzeduration": str(3600 * av.time_base), "probesize": str(1 << 29)}
_LIVE_PROBE = {"analyzeduration": str(av.time_base // 4), "formatprobesize": str(1 << 15), "max_probe_packets": "1"}
_FLAGS = av.format.Flags


def open_container(file: IO[bytes], kind: str | None = None, far: bool = False, live: bool = False) -> Any:
    """A broadcast stream declares a track only as it starts. With `far`, FFmpeg reads on until it knows them all.

    With `live` it reads as little as it can, since each byte has to be waited for.
    """
    # With no protocol allowed, a playlist that poses as audio cannot open other files or addresses.
    options = {"protocol_whitelist": "none", **(_FAR_PROBE if far else _LIVE_PROBE if live else {})}
    # Tags are often not UTF-8. From version 19, PyAV lets them pass unasked.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
    return av.open(file, "r", format=kind, container_options=options, **lenient)


def may_hide_sound(container: Any) -> bool:
    """Whether a video has a sound track, or might have, that starts later than FFmpeg has looked."""
    streams = container.streams
    unknown = any(stream.codec_context and not stream.codec_context.sample_rate for stream in streams.audio)
    return bool(streams.video) and (unknown or not streams.audio)


def pick_track(container: Any, track: int | None, name: object) -> Any:
    """The audio stream with that number, counted from 1, or else the only one that can be decoded."""
    if not (streams := container.streams.audio):
        raise CrossdiarError(f"{name}: has no audio track")
    if track and track > len(streams):
        raise CrossdiarError(f"{name}: no sound track {track}; it has {len(streams)}, counted from 1")
    usable = {
        number: stream
        for number, stream in enumerate(streams, 1)
        if stream.codec_context and stream.codec_context.sample_rate and track in (None, number)
    }
    if len(usable) > 1:
        tracks = some_of((f"{number} ({_describe(stream)})" for number, stream in usable.items()), 20)
        raise SeveralTracks(
            f"{name}: has {len(usable)} sound tracks: {tracks}; pick one with --track N of `diarize` or `wav`"
        )
    if not usable:
        raise CrossdiarError(f"{name}: not audio that can be decoded")
    return next(iter(usable.values()))


def _describe(stream: Any) -> str:
    facts = [stream.metadata.get("title"), stream.language, stream.codec_context.name, stream.codec_context.layout.name]
    return ", ".join(fact for fact in facts if fact and fact != "und")


def states_too_long(container: Any) -> bool:
    return (container.duration or 0) / av.time_base > clock.MAX_HOURS * 3600


def refuse_long_container(container: Any, name: object) -> None:
    """A stated length may be a guess, so this seeks to the limit and looks for sound. It leaves the container there."""
    origin = (container.start_time or 0) / av.time_base
    container.seek(round((origin + clock.MAX_HOURS * 3600) * av.time_base))
    for packet in container.demux(*container.streams.audio):
        if packet.pts is not None:
            refuse_too_long(float(packet.pts * packet.time_base) - origin, name)


class TrackDecoder:
    """Iterate over it for blocks of (frames, channels) float32 with their sample rate. Both may change on the way."""

    def __init__(self, container: Any, stream: Any, name: object, position: float = 0, live: bool = False) -> None:
        """`position` is the time at which the container starts, in seconds. `live` audio has no limit of length."""
        self._live, self._block_frames = live, _LIVE_FRAMES if live else BLOCK_FRAMES
        self._container, self._stream, self._name = container, stream, name
        self._origin, self._start = (container.start_time or 0) / av.time_base, position
        stated_end = self._origin + container.duration / av.time_base if container.duration else math.inf
        self.clock = Clock(
            self._origin, 0 if container.format.flags & _FLAGS.ts_discont.value else stated_end, position
        )
        self.last_packet: Any = None  # the last that has a place in the file
        self.packets, self._lost_seconds = 0, 0.0
        self.broke_off = False  # the container could not be read to its end

    def __iter__(self) -> Iterator[tuple[np.ndarray, int]]:
        waiting = av.AudioFifo()
        for frame, timestamp in self._counted() if self._container.format.name in _UNTIMED else self._timed():
            rate, frame.pts = frame.sample_rate, None
            step = self.clock.place(timestamp, frame.samples / rate)
            if step:
                refuse_too_long(step if self._live else self.clock.position, self._name)
                yield from _drain(waiting)
                yield from _silence(round(step * rate), frame.layout.nb_channels, rate)
            try:
                waiting.write(frame)
            except ValueError:  # the sample rate, the channels or the sample format changed
                yield from _drain(waiting)
                waiting = av.AudioFifo()
                waiting.write(frame)
            if step < 0 and (overlap := min(round(-step * rate), waiting.samples)):
                waiting.read(overlap)
            if waiting.samples >= self._block_frames:
                yield from _drain(waiting)
        yield from _drain(waiting)
        missing = max(self._stated_seconds() - (self.clock.position - self._start), self.clock.damaged_seconds)
        if missing > DRIFT_SECONDS:
            self.clock.note_damage(missing)

    def _packets(self) -> Iterator[tuple[Any, list[Any] | None]]:
        """Each packet with its frames, or with None if it does not decode."""
        try:
            for packet in self._container.demux(self._stream):
                self.packets += 1
                if packet.pos is not None:
                    self.last_packet = packet
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    frames = None
                yield packet, frames
        except av.FFmpegError:
            self.broke_off = True

    def _timed(self) -> Iterator[tuple[Any, float | None]]:
        """Frames with the container's timestamps, in seconds."""
        tick = float(self._stream.time_base)
        for packet, frames in self._packets():
            if frames is None:
                self.clock.skip(packet.size > _COMFORT_NOISE_BYTES, (packet.duration or 0) * tick)
            for frame in frames or ():
                yield frame, None if frame.pts is None else frame.pts * tick

    def _counted(self) -> Iterator[tuple[Any, float | None]]:
        """Frames of a format with no timestamps. The first after damage gets one, so that later sound keeps its time.

        Bytes that do not decode are taken to last as long as the others do on average.
        """
        decoded_bytes, end, tag_end, is_mp3 = 0, 0, 0, self._container.format.name == "mp3"
        for packet, frames in self._packets():
            start, size, timestamp = packet.pos or end, packet.size, None
            if frames is None or (is_mp3 and size > _LARGEST_FRAME):  # the decoder passes over zeros without a word
                if tag := _TAG.search(bytes(packet)):
                    tag_end = max(tag_end, start + size, start + tag.end() + _tag_bytes(tag[1] or b""))
                if start >= tag_end:
                    self.clock.skip(damaged=True)
                start, size = start + size, 0
            if not frames or start < tag_end - _LARGEST_FRAME:
                continue
            lost = start - max(end, tag_end)
            if decoded_bytes and (lost > _LARGEST_FRAME or (lost > 0 and self.clock.skipped)):
                played = self.clock.position - self._start - self._lost_seconds
                self._lost_seconds += (seconds := lost * played / decoded_bytes)
                timestamp = self.clock.timestamp + seconds
            decoded_bytes, end = decoded_bytes + size, start + size
            for frame in frames:
                yield frame, timestamp
                timestamp = None

    def _is_bare(self) -> bool:
        """Whether the file is a run of frames with no index, whose length FFmpeg may guess from its size."""
        return bool(self._container.format.flags & _FLAGS.generic_index.value)

    def _stated_seconds(self) -> float:
        """How long the track should be, where the file says so; else 0."""
        container, stream = self._container, self._stream
        if self._live or self.broke_off or container.format.flags & _FLAGS.ts_discont.value:
            return 0
        if stream.duration and (stream.frames or self._is_bare()):
            seconds = float(stream.duration * stream.time_base)
            guessed = self._is_bare() and 0 < seconds * (stream.codec_context.bit_rate or 0) / 8 < 1.01 * container.size
            return 0 if guessed or container.size < 0 else seconds
        return (container.duration or 0) / av.time_base - max(self._origin, 0) if len(container.streams) == 1 else 0


def _tag_bytes(length: bytes) -> int:
    """Joined MP3 files have tags among their frames, which take no time. ID3 gives a length as seven bits a byte."""
    return sum(byte << 7 * place for place, byte in enumerate(reversed(length)))


def _drain(waiting: Any) -> Iterator[tuple[np.ndarray, int]]:
    """numpy converts the samples: setting FFmpeg's converter up takes longer than decoding a block."""
    if not waiting.samples:
        return
    frame = waiting.read()
    if frame.format.is_planar and frame.layout.nb_channels >= 8:  # PyAV has miscounted that many planes
        (frame,) = av.AudioResampler("flt").resample(frame)
    samples = frame.to_ndarray()
    yield as_float(samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1)), frame.sample_rate


def _silence(frames: int, channels: int, rate: int) -> Iterator[tuple[np.ndarray, int]]:
    for first in range(0, frames, BLOCK_FRAMES):
        yield np.zeros((min(BLOCK_FRAMES, frames - first), channels), np.float32), rate
