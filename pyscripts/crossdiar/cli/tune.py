"""Choose the threshold, median filter, pause bridging and linking distance with the lowest DER on a dev set."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_config, config_of, model_name
from crossdiar.cli.writing import add_output_model


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", type=model_name, required=True, metavar="MODEL", help="large, included or a folder")
    add(
        "--dev", type=Path, nargs="+", required=True, metavar="DIR", help="labelled recordings that are not for testing"
    )
    add_output_model(parser, "--out", required=True, metavar="DIR", help="where the model goes, with its new settings")
    add_config(parser)


def run(args: Namespace) -> None:
    from crossdiar.models.choice import open_model
    from crossdiar.pipeline.fsa_tuning import tune_fsa
    from crossdiar.pipeline.tuning import fixed_by, tune

    model = open_model(args.model)
    config = config_of(args, model.config.tuning())
    tune(model, args.dev, config, args.out, args.set)
    tune_fsa(args.out, args.dev, config, fixed_by(args.set, model))
