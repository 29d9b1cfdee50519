"""Simulate verification domains: speech as heard by several devices at three distances."""

from argparse import ArgumentParser, Namespace

from crossdiar.cli.options import add_banks, add_config, banks_of, config_of
from crossdiar.cli.writing import add_output_folder

NEEDED, OTHERS = ("speech", "devices", "rirs", "noise"), ("target_rirs", "target_noise")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("purpose", choices=["training", "trials"], help="trials also have an unseen domain, and lists")
    add_output_folder(parser, "out", help="the data folder to write; its name seeds it")
    add_banks(parser, NEEDED, OTHERS)
    add_config(parser)


def run(args: Namespace) -> None:
    config = config_of(args).verification.domains
    from crossdiar.simulation.domains import simulate_domains

    simulate_domains(args.out, config, banks_of(args), args.purpose == "trials")
