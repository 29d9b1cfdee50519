"""Lay config files and settings over the defaults, check them, and write out every setting."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_config, config_of
from crossdiar.config import write_yaml


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("out", type=Path, help="the YAML file to write")
    add_config(parser)


def run(args: Namespace) -> None:
    write_yaml(args.out, config_of(args))
