"""Make the demo's corpus of synthetic speakers, with eSpeak NG."""

from argparse import ArgumentParser, Namespace

from crossdiar.cli.options import add_job, positive
from crossdiar.cli.writing import add_output_folder
from crossdiar.corpora.demo import write_demo_corpus


def add_arguments(parser: ArgumentParser) -> None:
    add_output_folder(parser, "out")
    parser.add_argument(
        "--sessions", type=positive, default=1, metavar="N", help="recordings of each target and test speaker"
    )
    add_job(parser)


def run(args: Namespace) -> None:
    write_demo_corpus(args.out, args.job, args.sessions)
