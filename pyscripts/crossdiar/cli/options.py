"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from crossdiar.config import Config, load_config
from crossdiar.core.shard import WHOLE, Shard
from crossdiar.pretrained import INCLUDED, LARGE

if TYPE_CHECKING:
    from crossdiar.simulation.bank import Bank


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def model_name(text: str) -> str | Path:
    """A folder that has one of the two names is `./large`."""
    return text if text in (LARGE, INCLUDED) else Path(text)


def add_config(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--config",
        action="append",
        default=[],
        metavar="YAML",
        help="a file or a preset, such as small; later ones win",
    )
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="one setting, such as training.epochs=10")


def config_of(args: Namespace, base: Config | None = None) -> Config:
    return load_config(args.config, args.set, base)


def add_banks(parser: ArgumentParser, needed: Sequence[str], others: Sequence[str]) -> None:
    for kind in (*needed, *others):
        option, text = f"--{kind.replace('_', '-')}", "a folder that `crossdiar pack` wrote"
        parser.add_argument(option, type=Path, metavar="BANK", required=kind in needed, help=text)
    parser.set_defaults(bank_kinds=(*needed, *others))


def banks_of(args: Namespace) -> dict[str, Bank]:
    from crossdiar.simulation.bank import Bank

    return {kind: Bank(getattr(args, kind)) for kind in args.bank_kinds if getattr(args, kind)}


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--device", choices=["auto", "cpu", "cuda"], default="auto", help="auto takes a GPU if one works"
    )


def add_diarizer(parser: ArgumentParser) -> None:
    """The options of `Diarizer.load`."""
    add = parser.add_argument
    add("--model", type=model_name, help="large (the default), included, or a model folder")
    add("--domain", default="auto", metavar="NAME", help="of a model that has several; default: the likeliest")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting, such as decoding.bridge_seconds=2")
    add_device(parser)


def add_speaker_model(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", type=model_name, help="large (the default), included, a speaker model's folder or an ONNX file")
    add(
        "--domains",
        choices=["known", "predicted"],
        default="known",
        help="what tells adapters the domain: utt2domain where it is given (default), or always the classifier",
    )
    add("--assume-speech", action="store_true", help="also embed files in which no speech is found")
    add("--assume-same-model", action="store_true", help="trust stored embeddings that do not name their model")
    add_device(parser)


def add_job(parser: ArgumentParser, default: Shard | None = WHOLE) -> None:
    parser.add_argument(
        "--job", type=Shard.parse, default=default, metavar="J/N", help="cut the work into N shares, and do share J"
    )


def add_job_and_join(parser: ArgumentParser) -> None:
    add_job(parser, default=None)
    parser.add_argument("--join", type=positive, metavar="N", help="only join the work of N jobs into a data folder")
