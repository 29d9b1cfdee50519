"""Adapt a model to your recordings, with labels or without. Run again, it goes on from its last checkpoint."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields
from pathlib import Path

from crossdiar.adaptation.methods import PARTS, THE_PAPERS
from crossdiar.adaptation.request import Request
from crossdiar.cli.options import add_config, config_of, positive
from crossdiar.cli.writing import add_output_model
from crossdiar.core.errors import CrossdiarError
from crossdiar.pretrained import DIARIZATION


def _minutes(text: str) -> float:
    if not (text.replace(".", "", 1).isdecimal() and 0 < float(text) < math.inf):
        raise ArgumentTypeError(f"expected a number of minutes, such as 10 or 2.5, not {text!r}")
    return float(text)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", type=Path, required=True, metavar="DIR", help="your recordings, with labels or without")
    add_output_model(parser, "--out", required=True, metavar="DIR", help="the model folder to write")
    add("--model", type=Path, default=DIARIZATION, metavar="DIR", help="to start from; default: the included model")
    add("--labels", choices=["auto", "none"], default="auto", help="`none`: no label shapes the model or its check")
    add("--num-speakers", type=positive, metavar="N", help="how many people talk in each recording")
    add("--max-minutes", type=_minutes, metavar="M", help="use less audio and fewer steps, to end within this time")
    add("--dev", type=Path, metavar="DIR", help="labelled recordings to tune and check on; default: part of the target")
    add(
        "--teacher", type=Path, metavar="RTTM", help="another diarizer's turns, to learn from where there are no labels"
    )
    add("--method", default="auto", help=f"auto, or any of these joined by +: {', '.join(PARTS)}")
    add("--source", type=Path, metavar="DIR", help="the source domain, for DANN: mixture plans or labelled data")
    add("--domain", metavar="NAME", help="of the domain that adapters add; default: the target folder's")
    add("--always-keep", action="store_true", help="keep the adapted model, whatever the check says")
    add("--no-tuning", action="store_true", help="only train the EEND, by dann or finetune, as the recipe's step does")
    add_config(parser)


def run(args: Namespace) -> None:
    from crossdiar.adaptation.run import adapt, default_config

    config, args.use_labels = config_of(args, default_config(args.model)), args.labels != "none"
    if not args.no_tuning:
        print(adapt(Request(**{each.name: getattr(args, each.name) for each in fields(Request)}), config))
        return
    from crossdiar.training import runs

    method = "dann" if args.method == "auto" else args.method
    if method not in THE_PAPERS or args.teacher or args.max_minutes or args.num_speakers or args.domain:
        raise CrossdiarError("--no-tuning takes dann or finetune, and no teacher, time limit, count or domain")
    runs.adapt(config, args.model, args.target, args.out, args.source, args.dev, method, args.use_labels)
