"""Lay config files and settings over the defaults, check them, and write out every setting."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_config, config_of
from crossdiar.config import write_yaml
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import read_text

HEADING = "# Written by `crossdiar configure`, and written anew on each run: put changes in a file of your own.\n"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("out", type=Path, help="the YAML file to write")
    add_config(parser)


def run(args: Namespace) -> None:
    if args.out.exists() and not read_text(args.out).startswith(HEADING):
        raise CrossdiarError(
            f"{args.out}: would be replaced, and this command did not write it; to read it, use --config"
        )
    write_yaml(args.out, config_of(args), HEADING)
