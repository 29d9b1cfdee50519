"""Write any data folder as lhotse manifests: recordings.jsonl.gz and supervisions.jsonl.gz."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.data.layouts import open_folder
from crossdiar.data.manifests import write_manifests
from crossdiar.data.prepare import refuse_to_overwrite


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="any data folder")
    parser.add_argument("out", type=Path, help="a new folder, or one that crossdiar wrote")


def run(args: Namespace) -> None:
    refuse_to_overwrite(args.out, args.source)
    write_manifests(open_folder(args.source), args.out)
