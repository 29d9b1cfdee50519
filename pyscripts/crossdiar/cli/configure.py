"""Lay config files and settings over the defaults, check them, and write out every setting."""

from argparse import Action, ArgumentParser, Namespace
from typing import Any

from crossdiar.cli.options import add_config, config_of, model_name
from crossdiar.cli.writing import add_output_file
from crossdiar.config import Config, ModelConfig, load_config, write_yaml
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.overwriting import Conflict, is_stream

HEADING = "# Written by `crossdiar configure`, and written anew on each run: put changes in a file of your own.\n"


class _AmongTheFiles(Action):
    def __call__(self, parser: ArgumentParser, args: Namespace, value: Any, option: str | None = None) -> None:
        args.model, args.files_before_model = value, len(args.config)


def add_arguments(parser: ArgumentParser) -> None:
    add_output_file(parser, "out", help="the YAML file to write")
    add_config(parser)
    text = "large, included or a folder: its own settings count as a --config in this place"
    parser.add_argument("--model", type=model_name, action=_AmongTheFiles, help=text)


def run(args: Namespace) -> None:
    theirs = args.out.is_file() and not is_stream(args.out) and not args.out.read_bytes().startswith(HEADING.encode())
    if theirs and not args.overwrite:
        raise Conflict(args.out, "would be replaced, and this command did not write it (--config reads a file)")
    write_yaml(args.out, _with_model(args) if args.model else config_of(args), HEADING)


def _with_model(args: Namespace) -> Config:
    from crossdiar.models.choice import open_model

    load_config(args.config, args.set)  # a misspelt key is named before anything is downloaded
    saved = open_model(args.model).config
    own = {
        name: getattr(saved, name) for name in ("features", "decoding", "linking", "adaptation") if getattr(saved, name)
    }
    if isinstance(saved.model, ModelConfig):
        own["model"] = saved.model
    base = load_config(args.config[: args.files_before_model]).model_copy(update=own)
    config = load_config(args.config[args.files_before_model :], base=base)
    # A file may be written for training anew too, so what it says of the network is passed over.
    config = config.model_copy(update={"features": base.features, "model": base.model})
    changed = load_config([], args.set, config)
    same_network = changed.model.model_copy(update={"num_speakers": config.model.num_speakers}) == config.model
    if not same_network or (changed.features, changed.training) != (config.features, config.training):
        raise CrossdiarError(f"{args.model} is trained already, so no setting of features, model or training applies")
    return changed
