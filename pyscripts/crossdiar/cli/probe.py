"""Show what adaptation did to an encoder: draw both domains' features, and try a new classifier on them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.writing import add_output_folder


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("models", nargs="+", type=Path, metavar="MODEL", help="such as the one before adaptation, and the one after")
    add("--source", type=Path, required=True, metavar="DIR", help="mixture plans, or a data folder")
    add("--target", type=Path, required=True, metavar="DIR", help="the same; neither needs labels")
    add_output_folder(parser, "--out", required=True, metavar="DIR", help="gets encoder.png and probe.json")


def run(args: Namespace) -> None:
    from crossdiar.training.probe import probe

    names = [model.resolve().name for model in args.models]
    models = dict(zip(names if len(set(names)) == len(names) else map(str, args.models), args.models, strict=True))
    for name, right in probe(models, args.source, args.target, args.out).items():
        print(
            f"{name}: {right['chunk']:.1f}% right from a chunk, and {right['frame']:.1f}% from a frame; chance is 50%"
        )
