"""Hold a quarter of the labelled recordings out: writes OUT/train and, given two or more with labels, OUT/dev."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.writing import add_output_folder
from crossdiar.data.prepare import split


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="any data folder")
    add_output_folder(parser, "out", help="where to put the two folders")


def run(args: Namespace) -> None:
    split(args.source, args.out)
