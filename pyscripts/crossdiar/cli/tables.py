"""Score the systems of egs/tables, and write the paper's tables and findings as results.md and results.json."""

from argparse import ArgumentParser, Namespace

from crossdiar.cli.options import positive
from crossdiar.cli.writing import add_output_folder
from crossdiar.core.files import all_or_none
from crossdiar.scoring.report.tables import write_tables


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_output_folder(parser, "exp", metavar="EXP", help="the run's folder")
    add("--seeds", type=positive, default=3, metavar="N", help="of fine-tuning and DANN (%(default)s)")


def run(args: Namespace) -> None:
    with all_or_none():
        text = write_tables(args.exp, args.seeds)
    print(text)
