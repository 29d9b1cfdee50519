"""Write planned mixtures out as a Kaldi data folder with WAV files. Training does not need this."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_job_and_join
from crossdiar.cli.writing import add_output_folder
from crossdiar.core.shard import WHOLE
from crossdiar.simulation.storing import join_rendered, render_shard


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("plans", type=Path, help="a folder that `crossdiar simulate` wrote")
    add_output_folder(parser, "out")
    add_job_and_join(parser)


def run(args: Namespace) -> None:
    if not args.join:
        render_shard(args.plans, args.out, args.job or WHOLE)
    if not args.job:
        join_rendered(args.plans, args.out)
