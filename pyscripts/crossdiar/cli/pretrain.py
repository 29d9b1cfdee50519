"""Train BSAC-EEND on simulated mixtures. Run again, it goes on from its last checkpoint."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_config, config_of
from crossdiar.cli.writing import add_output_model


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--source", type=Path, required=True, metavar="DIR", help="mixture plans, or any labelled data folder")
    add_output_model(parser, "--out", required=True, metavar="DIR", help="the model folder to write")
    add("--dev", type=Path, metavar="DIR", help="labelled data whose loss is logged after each epoch")
    add("--model", type=Path, metavar="DIR", help="start from this model, which may be for another number of speakers")
    add_config(parser)


def run(args: Namespace) -> None:
    config = config_of(args)
    from crossdiar.training.runs import pretrain

    pretrain(config, args.source, args.out, args.dev, args.model)
