"""Train into a model folder, whose old model stands until the new one is whole."""

import math
import shutil
from collections.abc import Callable
from pathlib import Path

from crossdiar.core.files import read_text, write_text
from crossdiar.core.model_files import HISTORY, RUN, check_model_folder, model_files, new_model
from crossdiar.core.overwriting import writing_by
from crossdiar.training.loop import DevParts, Trainer


def train_and_save(
    trainer: Trainer,
    out: Path,
    name: str,
    save: Callable[[Path], None],
    dev: DevParts | None = None,
    deadline: float = math.inf,
) -> None:
    """`name` is a digest of all that shapes the run, and `save` writes the trained model in the folder it is given."""
    checkpoints = out / "checkpoints"
    checkpoint = checkpoints / f"{name}.safetensors"
    found = [file for file in model_files(out) if file.name != RUN]
    only_curves = found == [out / HISTORY] and any(checkpoints.glob("*.safetensors"))  # of a run that was stopped
    same_run = read_text(out / RUN) == name if (out / RUN).is_file() else checkpoint.exists()
    check_model_folder(out, may_be_same=only_curves or same_run)
    trainer.processes.wait_for_all()  # until all have looked, none may write
    # Curves are written as training goes, and must not replace those of a model that still stands.
    history = (checkpoints if found and not only_curves else out) / HISTORY
    with writing_by(None):
        trainer.run(checkpoint, history, dev, deadline)
    trainer.processes.wait_for_all()
    if trainer.processes.is_first:
        with new_model(out) as folder:
            save(folder)
            shutil.copyfile(history, folder / HISTORY)
            write_text(folder / RUN, name)
        (checkpoints / HISTORY).unlink(missing_ok=True)
