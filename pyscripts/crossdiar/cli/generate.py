"""Write generated responses or noises as WAV files. Sounds are music, tones, clatter and noises."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_config, config_of, positive
from crossdiar.cli.writing import add_output_folder
from crossdiar.core.errors import CrossdiarError
from crossdiar.simulation.generated import GENERATORS, write_generated
from crossdiar.simulation.pauses import write_pauses


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", choices=[*GENERATORS, "pauses"])
    add_output_folder(parser, "out")
    parser.add_argument("--count", type=positive, default=100, help="default: %(default)s")
    parser.add_argument("--seed", type=positive, default=1, help="default: %(default)s")
    parser.add_argument("--speech", type=Path, metavar="DIR", help="for pauses: the recordings to cut them from")
    add_config(parser)


def run(args: Namespace) -> None:
    settings = (args.out, args.count, config_of(args).features.sample_rate, args.seed)
    if (args.kind == "pauses") != bool(args.speech):
        raise CrossdiarError("pauses, and only they, are cut from --speech")
    if args.speech:
        write_pauses(args.speech, *settings)
    else:
        write_generated(args.kind, *settings)
