"""Lay config files and settings over the defaults, check them, and write out every setting."""

from argparse import ArgumentParser, Namespace

from crossdiar.cli.options import add_config, config_of
from crossdiar.cli.writing import add_output_file
from crossdiar.config import write_yaml
from crossdiar.core.overwriting import Conflict, is_stream

HEADING = "# Written by `crossdiar configure`, and written anew on each run: put changes in a file of your own.\n"


def add_arguments(parser: ArgumentParser) -> None:
    add_output_file(parser, "out", help="the YAML file to write")
    add_config(parser)


def run(args: Namespace) -> None:
    theirs = args.out.is_file() and not is_stream(args.out) and not args.out.read_bytes().startswith(HEADING.encode())
    if theirs and not args.overwrite:
        raise Conflict(args.out, "would be replaced, and this command did not write it (--config reads a file)")
    write_yaml(args.out, config_of(args), HEADING)
