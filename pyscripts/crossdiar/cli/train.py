"""Train a speaker embedding, a domain classifier for it, or its adapters. Run again, it goes on from its checkpoint."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_banks, add_config, banks_of, config_of
from crossdiar.cli.writing import add_output_model
from crossdiar.core.errors import CrossdiarError

PARTS = """backbone: the embedding, new or from --model; classifier: of the domains; adapters: on the frozen model;
control: the backbone on the adapters' schedule; means: an adapter that only subtracts the domain's mean"""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("part", choices=["backbone", "classifier", "adapters", "control", "means"], help=PARTS)
    add_banks(parser, ["speech"], ["noise", "sounds", "rirs"])
    add("--model", type=Path, metavar="DIR", help="the speaker model to start from; it is left as it is")
    add(
        "--domains", type=Path, metavar="DIR", help="the data folder that --speech was packed from, with its utt2domain"
    )
    add_output_model(parser, "--out", required=True, metavar="DIR", help="the model folder to write")
    add_config(parser)


def run(args: Namespace) -> None:
    config, needs_domains = config_of(args), args.part not in ("backbone", "control")
    if (args.part != "backbone" and not args.model) or (needs_domains and not args.domains):
        raise CrossdiarError(f"`train {args.part}` needs --model{' and --domains' * needs_domains}")
    from crossdiar.data.utterances import open_utterances
    from crossdiar.training import speaker_runs

    domains = [open_utterances(args.domains).recording_domains()] if needs_domains else []
    getattr(speaker_runs, f"train_{args.part}")(config, args.model, banks_of(args), *domains, args.out)
