"""Decode any audio file, or the output of a wav.scp command, to mono float32."""

import io
import itertools
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile
import soxr

from crossdiar.data.sources import AudioSource
from crossdiar.errors import CrossdiarError
from crossdiar.files import atomic_path

MAX_HOURS = 24
INT16_SCALE = 32768
_BLOCK_FRAMES = 1 << 19

_Blocks = Iterator[tuple[np.ndarray, int]]  # (frames by channels, sample rate)


def read_audio(source: AudioSource, sample_rate: int | None = None, channel: int | None = None) -> tuple[np.ndarray, int]:
    """Samples and their rate. Channels are mixed down unless one is picked, counting from 1."""
    pieces = []
    resampler = None
    for block, file_rate in _decode(source):
        sample_rate = sample_rate or file_rate
        mono = _one_channel(block, channel, source)
        if file_rate != sample_rate:
            # Block by block, so that hours of 48 kHz stereo never sit in memory.
            resampler = resampler or soxr.ResampleStream(file_rate, sample_rate, 1)
            mono = resampler.resample_chunk(mono)
        pieces.append(mono)
    if resampler:
        pieces.append(resampler.resample_chunk(np.zeros(0, np.float32), last=True))
    return np.concatenate([np.zeros(0, np.float32), *pieces]), sample_rate or 1


def mix_files(files: Sequence[Path], channel: int | None = None) -> tuple[np.ndarray, int]:
    """The mean of several files, at the first one's rate."""
    total, rate = read_audio(files[0], channel=channel)
    for file in files[1:]:
        samples, _ = read_audio(file, rate, channel)
        total = np.pad(total, (0, max(len(samples) - len(total), 0)))
        total[: len(samples)] += samples
    return total / len(files), rate


def measure_seconds(source: AudioSource) -> float:
    """The decoded length: headers lie, and a file that is cut short fails here and not in training."""
    return sum(len(block) / rate for block, rate in _decode(source))


def write_audio(path: Path, samples: np.ndarray, sample_rate: int) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(encode(samples, sample_rate, path.suffix[1:]))


def encode(samples: np.ndarray, sample_rate: int, container: str = "wav", subtype: str = "PCM_16") -> bytes:
    buffer = io.BytesIO()
    soundfile.write(buffer, to_int16(samples), sample_rate, subtype, format=container)
    return buffer.getvalue()


def to_int16(samples: np.ndarray) -> np.ndarray:
    """Audio that would clip is turned down as a whole."""
    peak = float(np.abs(samples).max(initial=1))
    return np.rint(samples * (INT16_SCALE / peak)).clip(-INT16_SCALE, INT16_SCALE - 1).astype(np.int16)


def _one_channel(block: np.ndarray, channel: int | None, source: AudioSource) -> np.ndarray:
    count = block.shape[1]
    if channel is None and count > 1:
        return block @ np.full(count, 1 / count, np.float32)
    if channel is not None and not 1 <= channel <= count:
        raise CrossdiarError(f"{source}: no channel {channel}; it has {count}, counted from 1")
    return np.ascontiguousarray(block[:, (channel or 1) - 1])


def _decode(source: AudioSource) -> _Blocks:
    seconds = 0.0
    with _open(source) as file:
        for block, rate in _decode_file(file, source):
            seconds += len(block) / rate
            if seconds > MAX_HOURS * 3600:
                raise CrossdiarError(f"{source}: longer than the limit of {MAX_HOURS} hours; cut it into parts")
            if not np.isfinite(block).all():
                raise CrossdiarError(f"{source}: has samples that are NaN or infinite")
            yield block, rate


def _open(source: AudioSource) -> BinaryIO:
    if isinstance(source, Path):
        try:
            # Decoders seek, which a pipe such as /dev/stdin cannot.
            return source.open("rb") if source.is_file() else io.BytesIO(source.read_bytes())
        except OSError as error:
            raise CrossdiarError(f"{source}: {error.strerror}") from None
    done = subprocess.run(["bash", "-o", "pipefail", "-c", source], stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip()[-500:]
        raise CrossdiarError(f"`{source}` failed with status {done.returncode}: {complaint}")
    return io.BytesIO(done.stdout)


def _decode_file(file: BinaryIO, source: AudioSource) -> _Blocks:
    """libsndfile is several times as fast; FFmpeg knows the other formats."""
    try:
        sound = soundfile.SoundFile(file)
    except soundfile.LibsndfileError:
        file.seek(0)
        yield from _decode_with_ffmpeg(file, source)
        return
    with sound:
        try:
            while len(block := sound.read(_BLOCK_FRAMES, "float32", always_2d=True)):
                yield block, sound.samplerate
        except soundfile.LibsndfileError as error:
            raise CrossdiarError(f"{source}: damaged audio: {error.error_string}") from None


def _decode_with_ffmpeg(file: BinaryIO, source: AudioSource) -> _Blocks:
    import av

    try:
        # With no protocol allowed, a playlist that poses as audio cannot open other files or addresses.
        with av.open(file, "r", container_options={"protocol_whitelist": "none"}) as container:
            if not container.streams.audio:
                raise CrossdiarError(f"{source}: has no audio track")
            to_float = av.AudioResampler("flt", frame_size=_BLOCK_FRAMES // 16)
            for decoded in itertools.chain(container.decode(audio=0), [None]):
                for frame in to_float.resample(decoded):
                    yield frame.to_ndarray().reshape(frame.samples, -1), frame.sample_rate
    except (av.FFmpegError, OSError, ValueError) as error:
        raise CrossdiarError(f"{source}: not audio that can be decoded ({getattr(error, 'strerror', error)})") from None
