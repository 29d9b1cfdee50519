"""Plan mixtures from banks, and print the overlap and silence asked for beside those achieved."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_banks, add_config, banks_of, config_of
from crossdiar.cli.writing import add_output_folder
from crossdiar.data.sources import as_id
from crossdiar.simulation.planning import plan_mixtures
from crossdiar.simulation.summary import summarize
from crossdiar.simulation.turn_taking import read_turn_taking


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_output_folder(parser, "out", help="its name seeds the set, and starts each mixture's id")
    add_banks(parser, ["speech"], ["noise", "sounds", "rirs", "devices"])
    add(
        "--turns",
        type=Path,
        metavar="RTTM",
        help="real turn-taking to imitate (SC); without it, pauses are random (SM)",
    )
    add(
        "--size",
        choices=["train", "dev", "test", "target"],
        default="train",
        help="the key of the config's `mixtures` that says how many to plan",
    )
    add(
        "--section",
        choices=["simulation", "target_simulation"],
        default="simulation",
        help="the config's section to follow",
    )
    add_config(parser)


def run(args: Namespace) -> None:
    config = config_of(args)
    settings = getattr(config, args.section)
    settings = settings.model_copy(update={"num_speakers": settings.num_speakers or [config.model.num_speakers]})
    banks = banks_of(args)
    statistics = read_turn_taking(args.turns) if args.turns and settings.method != "sm" else None
    name, count = as_id(args.out.absolute().name), getattr(config.mixtures, args.size)
    hours = config.mixtures.train_hours if args.size == "train" else None
    print(summarize(plan_mixtures(args.out, name, count, settings, banks, statistics, hours), statistics))
