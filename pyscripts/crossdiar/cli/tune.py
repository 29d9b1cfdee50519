"""Choose the threshold, median filter, pause bridging and linking distance with the lowest DER on a dev set."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_config, config_of
from crossdiar.cli.writing import add_output_model
from crossdiar.config import Config


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", type=Path, required=True, metavar="DIR")
    add(
        "--dev", type=Path, nargs="+", required=True, metavar="DIR", help="labelled recordings that are not for testing"
    )
    add_output_model(parser, "--out", required=True, metavar="DIR", help="where the model goes, with its new settings")
    add_config(parser)


def run(args: Namespace) -> None:
    from crossdiar.models.folder import read_config
    from crossdiar.pipeline.tuning import tune

    tune(args.model, args.dev, config_of(args, Config(decoding=read_config(args.model).decoding)), args.out)
