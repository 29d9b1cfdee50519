"""Adapt a model to your recordings, with labels or without. Run again, it goes on from its last checkpoint."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

from crossdiar.adaptation.methods import PARTS
from crossdiar.adaptation.request import Request
from crossdiar.cli.options import add_config, model_name, positive
from crossdiar.cli.writing import add_output_model


def _minutes(text: str) -> float:
    if not (text.replace(".", "", 1).isdecimal() and 0 < float(text) < math.inf):
        raise ArgumentTypeError(f"expected a number of minutes, such as 10 or 2.5, not {text!r}")
    return float(text)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", type=Path, required=True, metavar="DIR", help="your recordings, with labels or without")
    add_output_model(parser, "--out", required=True, metavar="DIR", help="the model folder to write")
    add("--model", type=model_name, metavar="MODEL", help="to start from: large (the default), included or a folder")
    add("--student", type=model_name, metavar="MODEL", help="included or a folder: write this model, taught by --model")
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
    add("--no-tuning", action="store_true", help="only train, on all the audio and with no check; `auto` is dann")
    add_config(parser)


def run(args: Namespace) -> None:
    from crossdiar.adaptation.run import adapt

    options: dict[str, Any] = vars(args) | {
        "use_labels": args.labels != "none",
        "tuning": not args.no_tuning,
        "settings": args.set,
    }
    print(adapt(Request(**{each.name: options[each.name] for each in fields(Request)})))
