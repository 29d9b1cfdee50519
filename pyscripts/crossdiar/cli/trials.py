"""Check a data folder's trial lists (its files named trials*) against its audio, or make lists from its speakers."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_config, config_of
from crossdiar.cli.writing import add_output_folder
from crossdiar.core.files import all_or_none
from crossdiar.data.trial_lists import prepare_trials


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="a data folder")
    add_output_folder(parser, "out", help="gets lists/, utt2spk and utt2domain")
    add_config(parser)


def run(args: Namespace) -> None:
    with all_or_none():
        prepare_trials(args.source, args.out, config_of(args).verification.domains.most_trials)
