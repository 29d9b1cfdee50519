"""The record of a finished step: its settings, inputs and outputs. The step is skipped only while all still match."""

import glob
import json
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import yaml

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import read_text, remove_scratch_files, write_text
from crossdiar.core.model_files import model_files
from crossdiar.core.overwriting import WEIGHTS
from crossdiar.fingerprints import FINISHED, STARTED, file_marks, fingerprint


def pick_sections(config_text: str, names: Sequence[str]) -> dict[str, Any]:
    config = yaml.safe_load(config_text)
    return {name: reduce(getitem, name.split("."), config) for name in names}


def describe_step(settings: Mapping[str, Any], inputs: Sequence[Path]) -> dict[str, Any]:
    return {"settings": settings, "inputs": [fingerprint(path) for path in inputs]}


def why_out_of_date(
    out: Path, step: Mapping[str, Any], inputs: Sequence[Path], unused: Sequence[str] = ()
) -> str | None:
    """`unused` has keys such as adaptation.pooling, which are in the step's sections but which it never reads."""
    if not (out / FINISHED).is_file():
        return "it has not been run to its end"
    record = json.loads(read_text(out / FINISHED))
    for section, _, key in (each.partition(".") for each in unused):
        if key in step["settings"].get(section, ()):
            record["settings"].get(section, {})[key] = step["settings"][section][key]
        else:
            record["settings"].get(section, {}).pop(key, None)
    for name in {**record["settings"], **step["settings"]}:
        if record["settings"].get(name) != step["settings"].get(name):
            return f"its {name} settings have changed"
    for path, then, now in zip(inputs, record["inputs"], step["inputs"], strict=False):
        if then != now:
            return f"its input {path} has changed"
    if len(record["inputs"]) != len(inputs):
        return "it was made from other inputs"
    marks = file_marks(out)
    changed = (name for name, mark in record["outputs"].items() if marks.get(name) != mark)
    return next((f"its output {name} is changed or gone" for name in changed), None)


def place_for(out: Path, tag: str, take_free: bool, is_up_to_date: Callable[[Path], bool]) -> Path:
    """The folder of a tagged run's step: any run's that is up to date, or else one that costs no other run its work."""
    own = out.with_name(f"{out.name}@{tag}")
    others = sorted(out.parent.glob(f"{glob.escape(out.name)}@*"))
    is_free = take_free and not own.exists() and not (out / FINISHED).exists()
    return next(filter(is_up_to_date, [own, out, *others]), out if is_free else own)


def start_step(out: Path, step: Mapping[str, Any]) -> None:
    """Remove what the step wrote before, and nothing else. A model stands until its successor is whole.

    Inputs are noted now, so a change while the step runs shows.
    """
    if (out / FINISHED).is_file():
        marks = file_marks(out)
        outputs = json.loads(read_text(out / FINISHED))["outputs"]
        (out / FINISHED).replace(out / STARTED)
        model = model_files(out) if (out / WEIGHTS).is_file() else []
        for name in marks.keys() & outputs.keys():
            if out / name not in model:
                (out / name).unlink()
        others = sorted(marks.keys() - outputs.keys())
    elif (out / STARTED).is_file():
        others = json.loads(read_text(out / STARTED))["others"]
        remove_scratch_files(out)
    elif others := list(file_marks(out)):
        raise CrossdiarError(f"{out}: holds files that the recipe did not write; move them, or choose another folder")
    write_text(out / STARTED, json.dumps({**step, "others": others}))


def finish_step(out: Path) -> None:
    record = json.loads(read_text(out / STARTED))
    record["outputs"] = {name: mark for name, mark in file_marks(out).items() if name not in record["others"]}
    write_text(out / FINISHED, json.dumps(record))
    (out / STARTED).unlink()
