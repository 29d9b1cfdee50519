"""Join a segmenter and a speaker model into one model, which diarizes any length and any number of speakers."""

from argparse import ArgumentParser, Namespace

from crossdiar.cli.options import add_config, config_of, model_name
from crossdiar.cli.writing import add_output_model
from crossdiar.core.errors import CrossdiarError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", type=model_name, required=True, help="whose segmenter to take: large, included or a folder")
    add(
        "--embedding", type=model_name, required=True, metavar="MODEL", help="large, included, a folder or an ONNX file"
    )
    add_output_model(parser, "--out", required=True, metavar="DIR", help="the model folder to write")
    add_config(parser)


def run(args: Namespace) -> None:
    from crossdiar.data.prepare import refuse_to_overwrite
    from crossdiar.models.choice import open_model
    from crossdiar.models.folder import save_with_embedding

    network, saved, embedding, folder = open_model(args.model, args.embedding)
    refuse_to_overwrite(args.out, folder)
    if saved.domains:
        raise CrossdiarError(
            f"{args.model}: has domains, each with an embedding; start from the model they were added to"
        )
    config = config_of(args, saved.tuning())
    untuned = saved.provenance.model_copy(update={"dev_der": None})
    saved = saved.with_tuning(config).model_copy(update={"provenance": untuned})
    save_with_embedding(args.out, network, saved, embedding, half=True)
