"""Score a verification run's systems on its trial lists. Writes results.md, results.json and det/."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.writing import add_output_folder
from crossdiar.core.files import all_or_none
from crossdiar.scoring.verification_report import write_report


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_output_folder(parser, "exp", help="the run's folder, with embeddings/SYSTEM/SET and trials/SET")
    add("--system", nargs=2, action="append", required=True, metavar=("NAME", "MODEL"), help="the baseline first")
    add("--sets", nargs="+", required=True, metavar="SET")
    add("--cohort", action="store_true", help="normalise scores against embeddings/SYSTEM/cohort")
    add("--main", metavar="NAME", help="also set this system against each of the others")


def run(args: Namespace) -> None:
    with all_or_none():
        write_report(args.exp, {name: Path(model) for name, model in args.system}, args.sets, args.cohort, args.main)
