"""Make the demo's corpus of synthetic speakers, with eSpeak NG."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_job, positive
from crossdiar.corpora.demo import write_demo_corpus


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("out", type=Path)
    parser.add_argument("--sessions", type=positive, default=1, metavar="N", help="of each target and test speaker")
    add_job(parser)


def run(args: Namespace) -> None:
    write_demo_corpus(args.out, args.job, args.sessions)
