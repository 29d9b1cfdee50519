"""Decode every recording, check its labels against it, and write a Kaldi data folder."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_config, config_of
from crossdiar.cli.writing import add_output_folder
from crossdiar.data.prepare import prepare


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="a Kaldi folder, lhotse manifests, or audio with or without an RTTM")
    add_output_folder(parser, "out", help="a new folder, or one that crossdiar wrote")
    parser.add_argument("--need-labels", action="store_true", help="refuse a source that has none")
    add_config(parser)


def run(args: Namespace) -> None:
    prepare(args.source, args.out, config_of(args).model.num_speakers, args.need_labels)
