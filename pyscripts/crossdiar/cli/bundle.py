"""Join an EEND and a speaker model into one model, which diarizes any length and any number of speakers."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_config, config_of
from crossdiar.cli.writing import add_output_model
from crossdiar.config import Config
from crossdiar.core.errors import CrossdiarError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", type=Path, required=True, metavar="DIR", help="the EEND")
    add("--embedding", type=Path, required=True, metavar="MODEL", help="a speaker model, or an ONNX file")
    add_output_model(parser, "--out", required=True, metavar="DIR", help="the model folder to write")
    add_config(parser)


def run(args: Namespace) -> None:
    from crossdiar.data.prepare import refuse_to_overwrite
    from crossdiar.models.folder import load_model, save_with_embedding

    refuse_to_overwrite(args.out, args.model)
    network, saved = load_model(args.model)
    if saved.domains:
        raise CrossdiarError(
            f"{args.model}: has domains, each with an embedding; start from the model they were added to"
        )
    config = config_of(args, Config(decoding=saved.decoding))
    untuned = saved.provenance.model_copy(update={"dev_der": None})
    saved = saved.model_copy(update={"decoding": config.decoding, "linking": config.linking, "provenance": untuned})
    save_with_embedding(args.out, network, saved, args.embedding, half=True)
