"""Decode audio to mono 16-bit WAV on standard output. Several files are mixed down, as a meeting's headsets are."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import encode, mix_files


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("audio", nargs="+", type=Path)
    parser.add_argument("--channel", type=int, metavar="N", help="take this channel, counted from 1")


def run(args: Namespace) -> None:
    if sys.stdout.isatty():
        raise CrossdiarError("the WAV goes to standard output; add `> FILE` or a pipe")
    sys.stdout.buffer.write(encode(*mix_files(args.audio, args.channel)))
