"""Write any data folder as lhotse manifests: recordings.jsonl.gz and supervisions.jsonl.gz."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.writing import add_output_folder
from crossdiar.core.files import all_or_none
from crossdiar.data.layouts import open_folder
from crossdiar.data.manifests import write_manifests
from crossdiar.data.prepare import refuse_to_overwrite


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="any data folder")
    add_output_folder(parser, "out", help="a new folder, or one that crossdiar wrote")


def run(args: Namespace) -> None:
    refuse_to_overwrite(args.out, args.source)
    with all_or_none():
        write_manifests(open_folder(args.source), args.out)
