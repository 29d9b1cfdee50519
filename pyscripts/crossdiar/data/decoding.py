"""Decode all the sound in a file: past a header that understates, through files that were joined, and around damage."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, BinaryIO, Literal

import numpy as np
import soundfile

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.boundaries import SIGNATURE, SIGNATURE_BYTES, first_file_size, is_ogg_cut_short
from crossdiar.data.clock import refuse_too_long
from crossdiar.data.file_views import view
from crossdiar.data.source_kinds import SeveralTracks

if TYPE_CHECKING:  # FFmpeg is slow to load, and a WAV file does not need it
    from crossdiar.data.containers import TrackDecoder

BLOCK_FRAMES = 1 << 19
_PLAIN_SIGNATURES = (b"RIFF", b"RIFX", b"RF64", b"NIST", b"FORM")
_BARE_TAGS = (b"ID3\2", b"ID3\3", b"ID3\4")  # after the samples: a tag, or an MP3 file that opens with one
_UNKNOWN_LENGTH = 1 << 62
_UNCOMPRESSED = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW")
_CHUNK_NAME = re.compile(rb"[\w ]{4}")
_LEAST_BYTES = 512  # fewer after the end are padding or an ID3v1 tag
_METADATA_BYTES, _INDEX_BYTES_A_PACKET = 1 << 16, 16  # what a container may keep after its last packet

Blocks = Iterator[tuple[np.ndarray, int]]  # float32 of (frames, channels), and the sample rate

log = logging.getLogger(__name__)


def decode_file(file: IO[bytes], name: object, track: int | None = None, offset: int | None = None) -> Blocks:
    """Yield at least one block, which may be empty. With an `offset`, read only the archive's entry at that byte."""
    reader = _Reader(file, name, track)
    yield from reader.blocks(offset or 0, to_the_end=offset is None)
    for remark in reader.remarks:
        log.warning("warning: %s: %s", name, remark)


def holds_audio(path: Path) -> bool:
    """Whether a second of it decodes, or all of it. In any bytes a decoder may find a stray frame."""
    try:
        with path.open("rb") as file:
            reader, seconds = _Reader(file, path, None), 0.0
            for block, rate in reader.blocks(0, to_the_end=False):
                if (seconds := seconds + len(block) / rate) > 1:
                    return True
            return seconds > 0 and not reader.remarks
    except SeveralTracks, PermissionError:
        return True  # the error comes when it is read
    except CrossdiarError:
        return False


def open_plain(file: BinaryIO) -> soundfile.SoundFile | None:
    """libsndfile is the quicker on uncompressed audio, but in other formats it stops at damage or at a second file."""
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


class _Reader:
    """Gives each part of a file to the library that reads it, and goes on from the byte at which that one stopped."""

    def __init__(self, file: IO[bytes], name: object, track: int | None) -> None:
        self._file, self._name, self._track = file, name, track
        self._size, self._seconds = os.fstat(file.fileno()).st_size, 0.0
        self._rest: int | None = None  # the byte at which unread sound may start
        self._kind: str | None = None  # FFmpeg's name for the format there, if it has to be told
        self._raw: dict[str, object] | None = None  # how the last part stored its samples, if it was uncompressed
        self.remarks: list[str] = []

    def blocks(self, start: int, to_the_end: bool) -> Blocks:
        yield from self._part(start, to_the_end)
        while to_the_end and self._rest and self._size - (start := self._rest) >= _LEAST_BYTES:
            before = self._seconds
            try:
                yield from self._part(start, True) if self._kind or self._starts_file(start) else self._samples(start)
            except CrossdiarError as error:
                if self._seconds > before or isinstance(error, SeveralTracks):
                    raise
                if self._view(start).read(4) not in _BARE_TAGS:
                    self._leave_out(start)
                return

    def _view(self, start: int, size: int | None = None) -> BinaryIO:
        return view(self._file, str(self._name), start, start + size if size else self._size)

    def _leave_out(self, start: int) -> None:
        self.remarks.append(
            f"is damaged at {self._seconds:.1f} s: the {self._size - start:,} bytes after that cannot be decoded"
        )

    def _part(self, start: int, to_the_end: bool) -> Blocks:
        kind, self._rest, self._kind, self._raw = self._kind, None, None, None
        if (sound := open_plain(file := self._view(start))) is None:
            yield from self._container(start, kind, to_the_end)
            return
        if (self._track or 1) > 1:
            raise CrossdiarError(f"{self._name}: no sound track {self._track}; it has 1")
        with sound:
            yield from self._sound(sound)
            end = start + file.tell()
            if re.search(r"(data|SSND) : (?!21474|42949)\d+ \(should be", sound.extra_info):  # 2 and 4 GB mean unknown
                self.remarks.append(f"is cut short at {self._seconds:.1f} s, before the end that its header states")
            if sound.subtype.startswith(_UNCOMPRESSED):
                endian = "BIG" if (sound.format, sound.endian) == ("AIFF", "FILE") else sound.endian
                self._raw = {"samplerate": sound.samplerate, "channels": sound.channels}
                self._raw |= {"subtype": sound.subtype, "endian": endian}
        self._rest = self._after_metadata(start, end)

    def _sound(self, sound: soundfile.SoundFile) -> Blocks:
        refuse_too_long(self._seconds + sound.frames / sound.samplerate, self._name)
        try:
            while len(block := sound.read(BLOCK_FRAMES, "float32", always_2d=True)):
                self._seconds += len(block) / sound.samplerate
                yield block, sound.samplerate
        except soundfile.LibsndfileError as error:
            self.remarks.append(f"is damaged at {self._seconds:.1f} s, and ends there ({error.error_string})")

    def _samples(self, start: int) -> Blocks:
        """The samples that a recorder wrote after it last brought the header up to date."""
        self._rest = None
        if not self._raw:
            self._leave_out(start)
            return
        with soundfile.SoundFile(self._view(start), format="RAW", **self._raw) as sound:
            yield from self._sound(sound)

    def _container(self, start: int, kind: str | None, to_the_end: bool) -> Blocks:
        import av

        from crossdiar.data import containers

        before, size = self._seconds, first_file_size(self._view(start))
        try:
            container = containers.open_container(self._view(start, size), kind)
            if containers.may_hide_sound(container):
                container.close()
                container = containers.open_container(self._view(start, size), kind, far=True)
            with container:
                stream = containers.pick_track(container, self._track, self._name)
                if containers.states_too_long(container):
                    with suppress(av.FFmpegError), containers.open_container(self._view(start, size), kind) as again:
                        containers.refuse_long_container(again, self._name)
                decoder = containers.TrackDecoder(container, stream, self._name, before)
                for block, rate in decoder:
                    self._seconds += len(block) / rate
                    yield block, rate
                if self._seconds == before:
                    if decoder.packets > 1 or decoder.broke_off:  # the last packet is an empty one, always
                        raise CrossdiarError(f"{self._name}: not audio that can be decoded, or damaged throughout")
                    yield np.zeros((0, stream.codec_context.channels), np.float32), stream.codec_context.sample_rate
                self.remarks += decoder.clock.remarks()
                if size:
                    self._rest = start + size
                elif to_the_end and decoder.last_packet:
                    self._find_rest(start, container, decoder)
        except (av.FFmpegError, OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise CrossdiarError(f"{self._name}: not audio that can be decoded ({cause})") from None

    def _find_rest(self, start: int, container: Any, decoder: TrackDecoder) -> None:
        """Once FFmpeg has stopped, note where to go on, or else remark on sound that is lost."""
        last, kind = decoder.last_packet, container.format.name.partition(",")[0]
        end, spare = start + last.pos + last.size, _METADATA_BYTES + _INDEX_BYTES_A_PACKET * decoder.packets
        if decoder.broke_off:  # as where an Ogg file of other channels follows
            self._rest, self._kind = start + last.pos + 1, kind
        elif kind in ("wav", "aiff"):
            self._rest = self._after_metadata(start, end)
        elif self._starts_file(end) or (len(container.streams) == 1 and self._size - end > spare):
            self._rest = end
        elif kind == "ogg" and is_ogg_cut_short(self._view(start)):
            self.remarks.append(f"is cut short at {self._seconds:.1f} s, before the page that would mark its end")

    def _starts_file(self, start: int) -> bool:
        return bool(SIGNATURE.match(self._view(start).read(SIGNATURE_BYTES)))

    def _after_metadata(self, start: int, end: int) -> int:
        """Step over the chunks that follow the samples: each is a name of four letters, a length, and that much."""
        order: Literal["big", "little"] = "big" if self._view(start).read(4) in (b"RIFX", b"FORM") else "little"
        while self._size - end >= _LEAST_BYTES:
            head = self._view(end).read(9)
            padding = int(head[0] == 0)  # chunks start at even bytes
            name, length = head[padding:][:4], head[padding:][4:8]
            if self._starts_file(end + padding):
                return end + padding
            after = end + padding + 8 + int.from_bytes(length, order)
            if not _CHUNK_NAME.fullmatch(name) or after > self._size:
                break
            end = after
        return end
