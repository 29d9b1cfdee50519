"""Fetch a model's files, check them, and print where they are. The model then needs no network."""

from argparse import ArgumentParser, Namespace

from crossdiar.models import hub
from crossdiar.pretrained import LARGE


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", choices=[LARGE], default=LARGE, help="CROSSDIAR_MODELS names its folder")


def run(args: Namespace) -> None:
    print(*hub.fetch([hub.SEGMENTATION, hub.CAMPPLUS], required=True).values(), sep="\n")
