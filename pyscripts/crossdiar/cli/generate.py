"""Write generated room or device responses, noises, or sounds (music, tones, clatter and noises) as WAV files."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_config, config_of, positive
from crossdiar.simulation.generated import GENERATORS, write_generated


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", choices=GENERATORS)
    parser.add_argument("out", type=Path)
    parser.add_argument("--count", type=positive, default=100, help="default: %(default)s")
    parser.add_argument("--seed", type=positive, default=1, help="default: %(default)s")
    add_config(parser)


def run(args: Namespace) -> None:
    write_generated(args.kind, args.out, args.count, config_of(args).features.sample_rate, args.seed)
