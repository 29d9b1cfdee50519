"""Score the systems of egs/tables, and write the paper's tables and findings as results.md and results.json."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import positive
from crossdiar.scoring.report.tables import write_tables


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("exp", type=Path, metavar="EXP", help="the run's folder")
    add("--seeds", type=positive, default=3, metavar="N", help="of fine-tuning and DANN (%(default)s)")


def run(args: Namespace) -> None:
    print(write_tables(args.exp, args.seeds))
