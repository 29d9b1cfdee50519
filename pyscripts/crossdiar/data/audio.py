"""Decode any audio file, or the output of a wav.scp command, to mono float32."""

import io
import itertools
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soundfile
import soxr

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import atomic_path
from crossdiar.data.sources import AudioSource

MAX_HOURS = 24
INT16_SCALE = 32768
_BLOCK_FRAMES = 1 << 19
_PLAIN_SIGNATURES = (b"RIFF", b"RF64", b"fLaC", b"NIST", b"FORM")
_UNKNOWN_LENGTH = 1 << 62

Audio = Path | str | np.ndarray  # as Python callers give it
_Blocks = Iterator[tuple[np.ndarray, int]]  # (frames by channels, sample rate); at least one, if only an empty one


@dataclass(frozen=True)
class Samples:
    """Audio that is in memory already."""

    frames: np.ndarray  # by channels
    rate: int

    def __str__(self) -> str:
        return "the array"


def as_audio(audio: Audio, sample_rate: int | None, track: int | None = None) -> Path | Samples:
    """A path, or an array of floats or signed integers, whose channels lie along its shorter axis."""
    if track not in (None, 1):
        raise CrossdiarError("only the first sound track can be read")
    if isinstance(audio, str | os.PathLike):
        return Path(audio)
    frames = np.asarray(audio)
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
    source: AudioSource | Samples, sample_rate: int | None = None, channel: int | None = None
) -> tuple[np.ndarray, int]:
    """Samples and their rate. Channels are mixed down unless one is picked, counting from 1."""
    samples = bytearray()  # grows in place, where joining a list of blocks would hold the audio twice
    for block, rate in read_blocks(source, sample_rate, channel):  # noqa: B007
        samples += block.tobytes()
    return np.frombuffer(samples, np.float32), rate


def read_blocks(source: AudioSource | Samples, sample_rate: int | None = None, channel: int | None = None) -> _Blocks:
    """As `read_audio`, a block at a time, so that hours of 48 kHz stereo never sit in memory."""
    resampler = None
    for block, file_rate in _decode(source):
        sample_rate = sample_rate or file_rate
        mono = _one_channel(block, channel, source)
        if file_rate != sample_rate:
            resampler = resampler or soxr.ResampleStream(file_rate, sample_rate, 1)
            mono = resampler.resample_chunk(mono)
        yield mono, sample_rate
    if resampler:
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True), sample_rate or file_rate


def count_channels(source: AudioSource | Samples) -> int:
    return next(_decode(source))[0].shape[1]


def mix_files(files: Sequence[Path], channel: int | None = None) -> tuple[np.ndarray, int]:
    """The mean of several files, at the first one's rate."""
    total, rate = read_audio(files[0], channel=channel)
    for file in files[1:]:
        samples, _ = read_audio(file, rate, channel)
        total = np.pad(total, (0, max(len(samples) - len(total), 0)))
        total[: len(samples)] += samples
    total /= len(files)
    return total, rate


def measure_seconds(source: AudioSource) -> float:
    """The decoded length: headers lie, and a file that is cut short fails here and not in training."""
    return sum(len(block) / rate for block, rate in _decode(source))


def native_rate(source: AudioSource) -> int:
    return next(_decode(source))[1]


def is_plain_mono(path: Path) -> bool:
    """Whether it is a WAV or FLAC file of one channel, in which any reader can seek."""
    with path.open("rb") as file:
        if (sound := _open_with_libsndfile(file)) is None:
            return False
        with sound:
            return sound.channels == 1 and sound.seekable() and path.suffix.lower() in (".wav", ".flac")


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
    scaled = samples * (INT16_SCALE / peak)
    return np.rint(scaled, out=scaled).clip(-INT16_SCALE, INT16_SCALE - 1, out=scaled).astype(np.int16)


def _one_channel(block: np.ndarray, channel: int | None, source: object) -> np.ndarray:
    count = block.shape[1]
    if channel is None and count > 1:
        return block @ np.full(count, 1 / count, np.float32)
    if channel is not None and not 1 <= channel <= count:
        raise CrossdiarError(f"{source}: no channel {channel}; it has {count}, counted from 1")
    return np.ascontiguousarray(block[:, (channel or 1) - 1])


def _decode(source: AudioSource | Samples) -> _Blocks:
    seconds = 0.0
    for block, rate in _split_array(source) if isinstance(source, Samples) else _decode_source(source):
        seconds += len(block) / rate
        if seconds > MAX_HOURS * 3600:
            raise CrossdiarError(f"{source}: longer than the limit of {MAX_HOURS} hours; cut it into parts")
        if not np.isfinite(block).all():
            raise CrossdiarError(f"{source}: has samples that are NaN or infinite")
        yield block, rate


def _split_array(samples: Samples) -> _Blocks:
    frames = samples.frames
    scale = np.float32(-1 / np.iinfo(frames.dtype).min if frames.dtype.kind == "i" else 1)
    for first in range(0, max(len(frames), 1), _BLOCK_FRAMES):
        yield frames[first : first + _BLOCK_FRAMES].astype(np.float32) * scale, samples.rate


def _decode_source(source: AudioSource) -> _Blocks:
    with _open(source) as file:
        yield from _decode_file(file, source)


def _open(source: AudioSource) -> BinaryIO:
    if isinstance(source, Path):
        try:
            # Decoders seek, which a pipe such as /dev/stdin cannot.
            return source.open("rb") if source.is_file() else io.BytesIO(source.read_bytes())
        except OSError as error:
            raise CrossdiarError(f"{source}: {error.strerror}") from None
    # Commands that we write call `crossdiar wav`, which is installed beside Python but need not be on PATH.
    environment = {**os.environ, "PATH": os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])}
    command = ["bash", "-o", "pipefail", "-c", source]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment)
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip()[-500:]
        raise CrossdiarError(f"`{source}` failed with status {done.returncode}: {complaint}")
    return io.BytesIO(done.stdout)


def _decode_file(file: BinaryIO, source: AudioSource) -> _Blocks:
    if (sound := _open_with_libsndfile(file)) is None:
        file.seek(0)
        yield from _decode_with_ffmpeg(file, source)
        return
    with sound:
        try:
            while len(block := sound.read(_BLOCK_FRAMES, "float32", always_2d=True)):
                yield block, sound.samplerate
        except soundfile.LibsndfileError as error:
            raise CrossdiarError(f"{source}: damaged audio: {error.error_string}") from None


def _open_with_libsndfile(file: BinaryIO) -> soundfile.SoundFile | None:
    """It is the quicker, but it stops where it expects the end: too soon in MP3, chained Ogg and streamed files."""
    if file.read(4) not in _PLAIN_SIGNATURES:
        return None
    file.seek(0)
    try:
        sound = soundfile.SoundFile(file)
    except soundfile.LibsndfileError:
        return None
    if 0 < sound.frames < _UNKNOWN_LENGTH and not sound.subtype.startswith("MPEG"):
        return sound
    sound.close()
    return None


def _decode_with_ffmpeg(file: BinaryIO, source: AudioSource) -> _Blocks:
    import av

    try:
        # With no protocol allowed, a playlist that poses as audio cannot open other files or addresses.
        options = {"protocol_whitelist": "none"}
        # Tags are often not UTF-8. From version 19, PyAV lets them pass unasked.
        lenient: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
        with av.open(file, "r", container_options=options, **lenient) as container:
            if not container.streams.audio:
                raise CrossdiarError(f"{source}: has no audio track")
            to_float = av.AudioResampler("flt", frame_size=_BLOCK_FRAMES // 16)
            frame = None
            for decoded in itertools.chain(_frames_of(container), [None]):
                for frame in to_float.resample(decoded):
                    yield frame.to_ndarray().reshape(frame.samples, -1), frame.sample_rate
            if frame is None:
                codec = container.streams.audio[0].codec_context
                if not (codec and codec.rate):
                    raise CrossdiarError(f"{source}: not audio that can be decoded")
                yield np.zeros((0, codec.channels), np.float32), codec.rate
    except (av.FFmpegError, OSError, ValueError) as error:
        raise CrossdiarError(f"{source}: not audio that can be decoded ({getattr(error, 'strerror', error)})") from None


def _frames_of(container: Any) -> Iterator[Any]:
    """MP3 files hold tags and padding among their frames, which the decoder refuses and players skip."""
    import av

    started = False
    for packet in container.demux(audio=0):
        try:
            yield from packet.decode()
            started = True
        except av.InvalidDataError:
            if not (started and container.format.name == "mp3"):
                raise
