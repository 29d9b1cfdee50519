"""Check a data folder's trial lists (its files named trials*) against its audio, or make lists from its speakers."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_config, config_of
from crossdiar.data.trial_lists import prepare_trials


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="a data folder")
    parser.add_argument("out", type=Path, help="gets lists/, utt2spk and utt2domain")
    add_config(parser)


def run(args: Namespace) -> None:
    prepare_trials(args.source, args.out, config_of(args).verification.domains.most_trials)
