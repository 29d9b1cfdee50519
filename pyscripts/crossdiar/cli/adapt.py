"""Adapt a model to your recordings. Run again, it goes on from its last checkpoint."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_config, config_of
from crossdiar.config import Config
from crossdiar.pretrained import DIARIZATION


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", type=Path, required=True, metavar="DIR", help="your recordings, with an RTTM or without")
    add("--out", type=Path, required=True, metavar="DIR", help="the model folder to write")
    add(
        "--model",
        type=Path,
        default=DIARIZATION,
        metavar="DIR",
        help="it is left as it is; default: the included model",
    )
    add("--source", type=Path, metavar="DIR", help="the source domain, for DANN: mixture plans or labelled data")
    add("--dev", type=Path, metavar="DIR", help="labelled target data, on which the decoding settings are tuned")
    add("--method", choices=["dann", "finetune"], default="dann", help="default: %(default)s")
    add("--labels", choices=["auto", "none"], default="auto", help="`none` ignores the target's labels")
    add("--no-tuning", action="store_true", help="use --dev only to log its loss")
    add_config(parser)


def run(args: Namespace) -> None:
    from crossdiar.inference.tuning import tune_and_compare
    from crossdiar.models.folder import read_card
    from crossdiar.training.runs import adapt

    card = read_card(args.model)
    config = config_of(args, Config(adaptation=card.adaptation, decoding=card.decoding))
    saved_here = adapt(
        config, args.model, args.target, args.out, args.source, args.dev, args.method, args.labels != "none"
    )
    if saved_here and args.dev and not args.no_tuning:
        tune_and_compare(args.out, args.model, args.dev, config)
