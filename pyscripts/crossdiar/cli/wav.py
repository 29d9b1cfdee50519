"""Decode audio to mono 16-bit WAV on standard output. Several files are mixed down, as a meeting's headsets are."""

import logging
import signal
import struct
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from crossdiar.cli.options import positive
from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import read_blocks, to_int16
from crossdiar.data.commands import file_or_entry
from crossdiar.data.source_kinds import Mix, file_source, on_track

_UNKNOWN_SIZE = 0xFFFFFFFF  # what readers take to mean "up to the end"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("audio", nargs="+", type=Path, help="audio or video files; - is standard input")
    add("--channel", type=int, action="append", metavar="N", help="take this channel, counted from 1; may be repeated")
    add("--track", type=positive, metavar="N", help="take this sound track, counted from 1")


def run(args: Namespace) -> None:
    if sys.stdout.isatty():
        raise CrossdiarError("the WAV goes to standard output; add `> FILE` or a pipe")
    files = (file_or_entry(str(path)) for path in args.audio)
    sources = (on_track(file_source(file) if isinstance(file, Path) else file, args.track) for file in files)
    mix = Mix(tuple(sources), tuple(args.channel or ()))

    # A first pass finds the length for the header, and the peak, so that no more than a block is ever in memory.
    samples, peak = 0, 1.0
    for block, rate in read_blocks(mix):  # noqa: B007
        samples, peak = samples + len(block), float(np.abs(block).max(initial=peak))
    logging.disable(logging.WARNING)  # that pass has named any damage
    try:
        sys.stdout.buffer.write(_header(samples, rate))
        sys.stdout.buffer.writelines(to_int16(block, peak).astype("<i2").tobytes() for block, _ in read_blocks(mix))
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # end as other programs in a wav.scp's pipe do, which is no failure there
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.raise_signal(signal.SIGPIPE)
    finally:
        logging.disable(logging.NOTSET)


def _header(samples: int, rate: int) -> bytes:
    """libsndfile cannot write to a pipe, nor Python's wave module more than 4 GB."""
    whole, data = (min(size, _UNKNOWN_SIZE) for size in (2 * samples + 36, 2 * samples))
    layout = struct.pack("<IHHIIHH", 16, 1, 1, rate, 2 * rate, 2, 16)  # its own size; PCM; mono; rates; 16 bits
    return b"RIFF" + struct.pack("<I", whole) + b"WAVEfmt " + layout + b"data" + struct.pack("<I", data)
