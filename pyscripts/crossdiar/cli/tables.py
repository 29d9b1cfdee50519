"""Score the systems of egs/tables, and write the paper's tables and findings as results.md, .json, .csv and .tex."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import positive
from crossdiar.cli.writing import add_output_folder
from crossdiar.core.files import all_or_none
from crossdiar.scoring.report.tables import write_tables


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_output_folder(parser, "exp", metavar="EXP", help="the run's folder")
    add(
        "--seeds",
        type=positive,
        default=3,
        metavar="N",
        help="how many runs fine-tuning and DANN each have (%(default)s)",
    )
    add("--no-baselines", action="store_true", help="the run has BSAC-EEND alone")
    add("--dscore", type=Path, metavar="CHECKOUT", help="run dscore too, and fail unless it agrees")


def run(args: Namespace) -> None:
    with all_or_none():
        text = write_tables(args.exp, args.seeds, args.dscore, not args.no_baselines)
    print(text)
