"""Write a model as a folder of its own. A config's decoding and linking settings take the place of the model's."""

import shutil
from argparse import ArgumentParser, Namespace

from crossdiar.cli.options import add_config, config_of, model_name
from crossdiar.cli.writing import add_output_model
from crossdiar.config import write_yaml
from crossdiar.core.model_files import ADAPTATION, CONFIG_FILE, HISTORY, RUN, model_files, new_model


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", type=model_name, required=True, help="large, included or a folder")
    add_output_model(parser, "--out", required=True, metavar="DIR", help="the model folder to write")
    add_config(parser)


def run(args: Namespace) -> None:
    from crossdiar.data.prepare import refuse_to_overwrite
    from crossdiar.models.choice import open_model
    from crossdiar.models.folder import save_with_embedding

    model = open_model(args.model)
    refuse_to_overwrite(args.out, model.folder)
    saved = model.config.with_tuning(config_of(args, model.config.tuning()))
    if not model.folder:
        save_with_embedding(args.out, model.network, saved, model.embedding)
        return
    with new_model(args.out) as folder:
        for file in model_files(model.folder):
            if file.name not in (HISTORY, ADAPTATION, RUN):
                (copy := folder / file.relative_to(model.folder)).parent.mkdir(parents=True, exist_ok=True)
                (shutil.copytree if file.is_dir() else shutil.copyfile)(file, copy)  # a linked part is one entry
        write_yaml(folder / CONFIG_FILE, saved, complete=True)
