"""Hold a quarter of the labelled recordings out: writes OUT/train and, given two or more with labels, OUT/dev."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.data.prepare import split


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="any data folder")
    parser.add_argument("out", type=Path, help="where to put the two folders")


def run(args: Namespace) -> None:
    split(args.source, args.out)
