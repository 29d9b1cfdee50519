"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from crossdiar.config import Config, load_config
from crossdiar.share import WHOLE, Share


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def add_config(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", action="append", default=[], metavar="YAML", help="a file, `small` or `paper`; later ones win")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="one setting, such as training.epochs=10")


def config_of(args: Namespace, base: Config | None = None) -> Config:
    return load_config(args.config, args.set, base)


def add_job(parser: ArgumentParser, default: Share | None = WHOLE) -> None:
    parser.add_argument("--job", type=Share.parse, default=default, metavar="J/N", help="do only job J of N")


def add_job_and_join(parser: ArgumentParser) -> None:
    add_job(parser, default=None)
    parser.add_argument("--join", type=positive, metavar="N", help="only join the work of N jobs into a data folder")
