"""Train a speaker embedding, a domain classifier for it, or its adapters. Run again, it goes on from its checkpoint."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_banks, add_config, banks_of, config_of
from crossdiar.errors import CrossdiarError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "part",
        choices=["backbone", "classifier", "adapters", "means"],
        help="with --model, a backbone goes on learning; means subtracts each domain's mean embedding",
    )
    add_banks(parser, ["speech"], ["noise", "sounds", "rirs"])
    add("--model", type=Path, metavar="DIR", help="the speaker model to start from; it is left as it is")
    add(
        "--domains", type=Path, metavar="DIR", help="the data folder that --speech was packed from, with its utt2domain"
    )
    add("--out", type=Path, required=True, metavar="DIR", help="the model folder to write")
    add_config(parser)


def run(args: Namespace) -> None:
    config = config_of(args)
    if args.part != "backbone" and not (args.model and args.domains):
        raise CrossdiarError(f"`train {args.part}` needs --model and --domains")
    from crossdiar.data.utterances import open_utterances
    from crossdiar.training import speaker_runs

    banks = banks_of(args)
    if args.part != "backbone":
        train = getattr(speaker_runs, f"train_{args.part}")
        train(config, args.model, banks, open_utterances(args.domains).recording_domains(), args.out)
    elif args.model:
        speaker_runs.continue_backbone(config, args.model, banks, args.out)
    else:
        speaker_runs.train_backbone(config, banks, args.out)
