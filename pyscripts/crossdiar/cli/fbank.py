"""Extract Kaldi-compatible Fbank features. OUT becomes a data folder with feats.scp."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_config, add_job_and_join, config_of
from crossdiar.cli.writing import add_output_folder
from crossdiar.core.shard import WHOLE
from crossdiar.simulation.storing import extract_shard, join_extracted


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="any data folder, or mixture plans")
    add_output_folder(parser, "out")
    add_config(parser)
    add_job_and_join(parser)


def run(args: Namespace) -> None:
    features = config_of(args).features
    if not args.join:
        extract_shard(args.source, args.out, features, args.job or WHOLE)
    if not args.job:
        join_extracted(args.source, args.out, features, args.join or 1)
