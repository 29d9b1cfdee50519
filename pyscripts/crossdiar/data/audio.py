"""Read any source of audio as mono float32, and write audio files."""

import io
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import IO, Any

import numpy as np
import soundfile
import soxr

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import atomic_path
from crossdiar.data import decoding
from crossdiar.data.clock import refuse_too_long
from crossdiar.data.commands import output_of, parse_wav_command
from crossdiar.data.decoding import Blocks, decode_file
from crossdiar.data.downmix import Downmix
from crossdiar.data.file_views import seekable_copy
from crossdiar.data.samples import as_float
from crossdiar.data.source_kinds import (
    ArkEntry,
    AudioSource,
    Mix,
    Samples,
    Stream,
    Track,
    file_source,
    on_track,
)

INT16_SCALE = 32768

Audio = Path | str | np.ndarray | bytes | IO[bytes] | Mapping[str, Any]  # as Python callers give it


def as_audio(audio: Audio, sample_rate: int | None, track: int | None = None) -> AudioSource:
    """A path; a file's bytes or a binary file object; an array of samples; or pyannote's dictionary of either.

    An array holds floats or signed integers, and its channels lie along its shorter axis.
    """
    if isinstance(audio, Mapping):
        return _from_dictionary(audio, sample_rate, track)
    if isinstance(audio, str | os.PathLike):
        return on_track(file_source(Path(audio)), track)
    if isinstance(audio, bytes | bytearray | memoryview):
        return on_track(Stream(io.BytesIO(audio), "the bytes"), track)
    if hasattr(audio, "read"):
        file: Any = audio
        if getattr(file, "seekable", bool)():
            file.seek(0)  # it may just have been written, or read by an earlier call
        name = getattr(file, "name", None)
        return on_track(Stream(file, name if isinstance(name, str) else "the file object"), track)
    return on_track(_as_samples(audio, sample_rate), track)


def _from_dictionary(audio: Mapping[str, Any], sample_rate: int | None, track: int | None) -> AudioSource:
    if (inner := audio.get("waveform", audio.get("audio"))) is None:
        raise CrossdiarError("a dictionary of audio needs `waveform` and `sample_rate`, or `audio`")
    if sample_rate and sample_rate != audio.get("sample_rate", sample_rate):
        raise CrossdiarError(f"the dictionary's sample_rate is {audio['sample_rate']}, and not {sample_rate}")
    source = as_audio(inner, audio.get("sample_rate", sample_rate), track)
    return source if audio.get("channel") is None else Mix((source,), (audio["channel"] + 1,))  # it counts from 0


def _as_samples(audio: Any, sample_rate: int | None) -> Samples:
    frames = np.asarray(audio.detach().cpu() if hasattr(audio, "detach") else audio)
    if not sample_rate or sample_rate < 1:
        raise CrossdiarError("an array of samples needs its sample_rate")
    if frames.ndim not in (1, 2) or frames.dtype.kind not in "fi" or frames.dtype == np.int64:
        raise CrossdiarError(
            f"expected float, int16 or int32 samples on one or two axes, not {frames.dtype} of shape {frames.shape}"
        )
    if frames.ndim == 1:
        return Samples(frames[:, None], sample_rate)
    return Samples(frames.T if frames.shape[1] > len(frames) > 0 else frames, sample_rate)


def read_audio(
    source: AudioSource, sample_rate: int | None = None, channel: int | None = None
) -> tuple[np.ndarray, int]:
    """Samples and their rate. Channels are mixed down unless one is picked, counting from 1."""
    samples = bytearray()  # grows in place, where joining a list of blocks would hold the audio twice
    for block, rate in read_blocks(source, sample_rate, channel):  # noqa: B007
        samples += block.tobytes()
    return np.frombuffer(samples, np.float32), rate


def read_blocks(source: AudioSource, sample_rate: int | None = None, channel: int | None = None) -> Blocks:
    """As `read_audio`, a block of shape (samples,) at a time, so that hours of 48 kHz stereo never sit in memory."""
    return _mono(source, sample_rate, () if channel is None else (channel,))


def count_channels(source: AudioSource) -> int:
    return next(_decode(source))[0].shape[1]


def measure_seconds(source: AudioSource) -> float:
    """The decoded length, whatever the header says."""
    return sum(len(block) / rate for block, rate in _decode(source))


def native_rate(source: AudioSource) -> int:
    return next(_decode(source))[1]


def is_plain_mono(path: Path, samples: int) -> bool:
    """Whether it is a WAV or FLAC file of one channel in which any reader finds these samples, and can seek."""
    if path.suffix.lower() not in (".wav", ".flac"):
        return False
    try:
        with soundfile.SoundFile(path) as sound:
            compressed = sound.format in ("MP3", "OGG") or sound.subtype.startswith("MPEG")
            return (sound.channels, sound.frames) == (1, samples) and sound.seekable() and not compressed
    except soundfile.LibsndfileError:
        return False


def write_audio(path: Path, samples: np.ndarray, sample_rate: int) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(encode(samples, sample_rate, path.suffix[1:]))


def encode(samples: np.ndarray, sample_rate: int, container: str = "wav", subtype: str = "PCM_16") -> bytes:
    buffer = io.BytesIO()
    soundfile.write(buffer, to_int16(samples), sample_rate, subtype, format=container)
    return buffer.getvalue()


def to_int16(samples: np.ndarray, peak: float | None = None) -> np.ndarray:
    """Audio that would clip is turned down as a whole. For a block of it, give the `peak` of the whole."""
    peak = peak or float(np.abs(samples).max(initial=1))
    scaled = samples * (INT16_SCALE / peak)
    return np.rint(scaled, out=scaled).clip(-INT16_SCALE, INT16_SCALE - 1, out=scaled).astype(np.int16)


def _mono(source: AudioSource, sample_rate: int | None, channels: Sequence[int]) -> Blocks:
    return as_mono(_pick_channels(source, channels), sample_rate)


def as_mono(decoded: Blocks, sample_rate: int | None = None) -> Blocks:
    """Blocks of (samples,), at `sample_rate` or else at the rate with which the audio starts."""
    downmix = Downmix()
    for file_rate, blocks in groupby(decoded, key=lambda pair: pair[1]):
        sample_rate = sample_rate or file_rate
        resampler = soxr.ResampleStream(file_rate, sample_rate, 1) if file_rate != sample_rate else None
        for block, _ in blocks:
            mono = downmix(block, file_rate)
            yield resampler.resample_chunk(mono) if resampler else mono, sample_rate
        if resampler:
            yield resampler.resample_chunk(np.zeros(0, np.float32), last=True), sample_rate


def _pick_channels(source: AudioSource, channels: Sequence[int]) -> Blocks:
    """Where a file turns mono on the way, every channel has that sound, as every loudspeaker does."""
    for index, (block, rate) in enumerate(_decode(source)):
        count = block.shape[1]
        if not index and (lacking := [channel for channel in channels if not 1 <= channel <= count]):
            raise CrossdiarError(f"{source}: no channel {lacking[0]}; it has {count}, counted from 1")
        if channels and count > 1:
            present = [channel - 1 for channel in channels if channel <= count]
            block = block[:, present] if present else np.zeros((len(block), 1), np.float32)
        yield block, rate


def _decode(source: AudioSource) -> Blocks:
    seconds = 0.0
    for block, rate in _blocks_of(source, None):
        refuse_too_long(seconds := seconds + len(block) / rate, source)
        if not np.isfinite(block).all():
            raise CrossdiarError(f"{source}: has samples that are NaN or infinite")
        yield block, rate


def _blocks_of(source: AudioSource, track: int | None) -> Blocks:
    if isinstance(source, str):
        source = parse_wav_command(source) or source
    if isinstance(source, Track):
        yield from _blocks_of(source.source, source.number)
    elif not isinstance(source, Samples | Mix):
        with ExitStack() as stack:
            offset = source.offset if isinstance(source, ArkEntry) else None
            yield from decode_file(_open(source, stack), source, track, offset)
    elif (track or 1) > 1:
        raise CrossdiarError(f"{source}: no sound track {track}; it has 1")
    else:
        yield from _split_array(source) if isinstance(source, Samples) else _mix(source)


def _open(source: Path | str | ArkEntry | Stream, stack: ExitStack) -> IO[bytes]:
    if isinstance(source, str):
        return stack.enter_context(output_of(source))
    if isinstance(source, Stream):
        if getattr(source.file, "isatty", bool)():
            raise CrossdiarError(f"{source}: is a terminal; pipe audio into it, or name a file")
        return source.copy
    path = source.path if isinstance(source, ArkEntry) else source
    try:
        if path.is_char_device():
            raise CrossdiarError(f"{source}: is a device, and not a file or a pipe")
        file = stack.enter_context(path.open("rb"))
        if path.is_file():
            return file
        return stack.enter_context(seekable_copy(file))
    except OSError as error:
        raise CrossdiarError(f"{source}: {error.strerror}") from None
    except ValueError as error:  # a null byte in the name
        raise CrossdiarError(f"{str(source)!r}: {error}") from None


def _split_array(samples: Samples) -> Blocks:
    frames, size = samples.frames, decoding.BLOCK_FRAMES
    refuse_too_long(len(frames) / samples.rate, samples)
    for first in range(0, max(len(frames), 1), size):
        yield as_float(frames[first : first + size].copy()), samples.rate


def _mix(mix: Mix) -> Blocks:
    """At the first source's rate, and as long as the longest."""
    first = _mono(mix.sources[0], None, mix.channels)
    opening, rate = next(first)
    readers = [first, *(_mono(source, rate, mix.channels) for source in mix.sources[1:])]
    held, downmix = [opening, *(opening[:0] for _ in readers[1:])], Downmix()
    while True:
        for index, reader in enumerate(readers):
            while len(held[index]) < decoding.BLOCK_FRAMES and (pair := next(reader, None)):
                held[index] = np.concatenate([held[index], pair[0]])
        size = min(max(map(len, held)), decoding.BLOCK_FRAMES)
        block = np.stack([np.pad(own[:size], (0, max(size - len(own), 0))) for own in held], axis=1)
        yield downmix(block, rate)[:, None], rate
        if size < decoding.BLOCK_FRAMES:
            return
        held = [own[size:] for own in held]
