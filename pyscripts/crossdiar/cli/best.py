"""Print which of several tuned models had the lowest DER on its dev set. Of equals, it is the first."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.scoring.report.experiment import dev_der


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL")


def run(args: Namespace) -> None:
    print(min(args.models, key=dev_der))
