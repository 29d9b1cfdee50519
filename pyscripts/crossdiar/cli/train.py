"""Train a speaker embedding, a domain classifier for it, or its adapters. Run again, it goes on from its checkpoint."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_banks, add_config, banks_of, config_of, model_name
from crossdiar.cli.writing import add_output_model
from crossdiar.core.errors import CrossdiarError

PARTS = """backbone: the embedding, new or from --model; classifier: of the domains; adapters: on the frozen model;
control: the backbone on the adapters' schedule; means: an adapter that only subtracts the domain's mean;
transform: a whitening of the embedding, fitted on the cache"""
NEEDS = {
    "backbone": [],
    "classifier": ["model", "domains"],
    "adapters": ["model", "domains"],
    "control": ["model"],
    "means": ["model", "domains"],
    "transform": ["model", "cache"],
}
CACHED = "adapters", "control", "transform"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("part", choices=NEEDS, help=PARTS)
    add_banks(parser, ["speech"], ["noise", "sounds", "rirs", "clean"])
    add("--model", type=model_name, help="the speaker model to start from, left as it is: large, included or a folder")
    add(
        "--domains", type=Path, metavar="DIR", help="the data folder that --speech was packed from, with its utt2domain"
    )
    add(
        "--cache",
        type=Path,
        metavar="DIR",
        help="train on a fixed set of crops that is kept here, against each speaker's embedding in --clean or --speech",
    )
    add_output_model(parser, "--out", required=True, metavar="DIR", help="the model folder to write")
    add_config(parser)


def run(args: Namespace) -> None:
    config, needs = config_of(args), NEEDS[args.part]
    if not all(getattr(args, name) for name in needs):
        raise CrossdiarError(f"`train {args.part}` needs --{' and --'.join(needs)}")
    if (args.cache and args.part not in CACHED) or (args.clean and not args.cache):
        raise CrossdiarError(f"--cache is for these parts: {', '.join(CACHED)}; and --clean needs --cache")
    from crossdiar.data.utterances import open_utterances
    from crossdiar.models.choice import find_speaker_model
    from crossdiar.training.processes import join_processes
    from crossdiar.training.speaker_runs import SpeakerRun

    start = find_speaker_model(args.model) if args.model else None
    domains = open_utterances(args.domains).recording_domains() if "domains" in needs else {}
    with join_processes(config.compute.device) as processes:
        training = SpeakerRun(config, banks_of(args), args.out, processes, start, domains, args.cache)
        getattr(training, f"train_{args.part}")()
