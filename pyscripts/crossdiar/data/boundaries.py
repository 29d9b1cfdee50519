"""Where audio files start and end, in the cases in which FFmpeg does not say."""

import os
import re
from typing import BinaryIO

SIGNATURE_BYTES = 12
_W64, _CAF, _ASF = b"riff\x2e\x91\xcf\x11\xa5\xd6\x28\xdb", b"caff\0\1\0\0", b"\x30\x26\xb2\x75\x8e\x66\xcf\x11"
_FLAC = b"fLaC\0\0\0\x22"  # with the header of the block that always comes first
# A WavPack block whose first sample is number 0, and whose flags mark it as that of the first channels.
_WAVPACK = re.compile(rb"wvpk.{12}\0{4}.{5}[%b]" % re.escape(bytes(n for n in range(256) if n & 8)), re.DOTALL)
_STARTS = [*(re.compile(re.escape(each)) for each in (_W64, _CAF, _ASF, _FLAC)), _WAVPACK]
_LONGEST_START = 26  # bytes
# Samples would hardly start so by chance: WAV, AIFF, SPHERE, Ogg, FLAC, Matroska, a tagged MP3, MP4, Sun, AMR.
SIGNATURE = re.compile(
    rb"RIF[FX]....WAVE|RF64|FORM....AIF|NIST_1A|OggS|fLaC|\x1aE\xdf\xa3|ID3[\2-\4]\0|....ftyp|\.snd|#!AMR|wvpk|"
    + b"|".join(map(re.escape, (_W64, _CAF, _ASF))),
    re.DOTALL,
)
_SEARCH_BYTES = 1 << 20
_LARGEST_OGG_PAGE, _OGG_HEADER_BYTES, _END_OF_STREAM = 65307, 27, 4


def first_file_size(file: BinaryIO) -> int | None:
    """In bytes, if another file has been joined on to one of a format in which FFmpeg does not read past a join."""
    opening = file.read(_LONGEST_START)
    if opening[4:8] == b"ftyp":
        return _after_boxes(file, int.from_bytes(opening[:4]))
    return next((_find_again(file, start) for start in _STARTS if start.match(opening)), None)


def _after_boxes(file: BinaryIO, place: int) -> int | None:
    """An MP4 is a row of boxes that each start with their size. Stepping over them spares reading a whole video."""
    end = file.seek(0, os.SEEK_END)
    while 0 < place < end:
        file.seek(place)
        if SIGNATURE.match(header := file.read(16)):
            return place
        size = int.from_bytes(header[8:] if header.startswith(b"\0\0\0\1") else header[:4])  # 1 announces 64 bits
        if size < 8:  # 0 means all the rest
            break
        place += size
    return None


def _find_again(file: BinaryIO, start: re.Pattern[bytes]) -> int | None:
    for first in range(1, file.seek(0, os.SEEK_END), _SEARCH_BYTES):
        file.seek(first)
        if found := start.search(file.read(_SEARCH_BYTES + _LONGEST_START)):
            return first + found.start()
    return None


def is_ogg_cut_short(file: BinaryIO) -> bool:
    """An Ogg file states no length, but its last page is marked as such, and lists the sizes of its segments."""
    file.seek(max(file.seek(0, os.SEEK_END) - _LARGEST_OGG_PAGE, 0))
    _, capture_pattern, rest = file.read().rpartition(b"OggS")
    if not capture_pattern:  # other data follows the pages
        return False
    header, body = (page := capture_pattern + rest)[:_OGG_HEADER_BYTES], page[_OGG_HEADER_BYTES:]
    if len(header) < _OGG_HEADER_BYTES:
        return True
    flags, segments = header[5], header[26]
    return not flags & _END_OF_STREAM or len(body) < segments + sum(body[:segments])
