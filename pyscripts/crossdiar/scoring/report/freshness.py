"""Whether a report still tells of its run's files."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from crossdiar.core.files import read_text, remove, write_text
from crossdiar.core.overwriting import writing_by
from crossdiar.core.written import checksum

FILES = ROWS, PAGE, CSV, LATEX, TABLE = "results.json", "report.html", "results.csv", "results.tex", "table.txt"
RECORD = ".report.json"
RECIPES_FOLDER = "report"  # the recipe writes a report there, and copies it to the run's folder


def record_inputs(exp: Path, inputs: Sequence[Path], out: Path) -> None:
    record = {
        "exp": os.path.relpath(exp.resolve(), out.resolve()),
        "inputs": _checksums(exp, list(map(str, inputs))),
        "outputs": _checksums(out, FILES if out != exp else (ROWS, PAGE, CSV, LATEX)),
    }
    with writing_by(None):
        write_text(out / RECORD, json.dumps(record))


def withdraw_if_out_of_date(out: Path) -> None:
    """After a failure, results of files that have changed must not pass for those of the new ones."""
    for folder in out, out / RECIPES_FOLDER:
        if not (folder / RECORD).is_file():
            continue
        record = json.loads(read_text(folder / RECORD))
        if _checksums(folder / record["exp"], record["inputs"]) != record["inputs"]:
            for name, found in _checksums(out, FILES).items():
                if found and found == record["outputs"].get(name):
                    remove(out / name)


def _checksums(folder: Path, names: Sequence[str]) -> dict[str, str | None]:
    return {name: checksum(folder / name) if (folder / name).is_file() else None for name in names}
