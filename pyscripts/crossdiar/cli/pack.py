"""Decode speech, noises or impulse responses into a bank, from which mixtures are rendered."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_config, add_job, config_of
from crossdiar.cli.writing import add_output_folder
from crossdiar.simulation.packing import pack_sounds, pack_speech


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("kind", choices=["speech", "noise", "responses"], help="responses are those of rooms or of devices")
    add("source", type=Path, help="a Kaldi folder, lhotse manifests, or audio files (speech: a folder a speaker)")
    add("--also", type=Path, metavar="DIR", help="more noises or responses for the same bank")
    add_output_folder(parser, "out")
    add("--perturb", action="store_true", help="store speech at each of the config's source.speeds, for training")
    add_config(parser)
    add_job(parser)


def run(args: Namespace) -> None:
    config = config_of(args)
    rate = config.features.sample_rate
    if args.kind == "speech":
        pack_speech(args.source, args.out, rate, config.source.speeds if args.perturb else [1], args.job)
    else:
        pack_sounds(args.source, args.out, rate, args.kind == "responses", args.job, args.also)
