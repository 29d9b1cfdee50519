"""Keep the results in a run's folder up to date, without touching a user's own files of the same names."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.files import all_or_none, atomic_path, read_text, remove, same_content, write_text
from crossdiar.core.overwriting import writing_by
from crossdiar.core.written import checksum, read_list

FILES = ROWS, PAGE, CSV, LATEX, TABLE = "results.json", "report.html", "results.csv", "results.tex", "table.txt"
RUN_FILES = ROWS, CSV, LATEX, PAGE  # those that go in the run's own folder
RECORD = ".report.json"
RECIPES_FOLDER = "report"  # the recipe writes a report there, and copies it to the run's folder


def written_results(exp: Path) -> list[Path]:
    """The results in a run's folder that are as a command wrote them: there, or in report/ to be copied there."""
    listed, in_report = read_list(exp), read_list(exp / RECIPES_FOLDER)

    def is_ours(file: Path) -> bool:
        name = file.name
        checksums = {*listed.get(name, ()), *listed.get(f"{RECIPES_FOLDER}/{name}", ()), *in_report.get(name, ())}
        return checksum(file) in checksums or same_content(file, exp / RECIPES_FOLDER / name)

    return [file for name in (*RUN_FILES, "results.md") if (file := exp / name).is_file() and is_ours(file)]


def withdraw_results(exp: Path) -> None:
    for file in written_results(exp):
        file.unlink()


def publish_report(exp: Path) -> None:
    """Copy the recipe's report to the run's folder, unless a file of the user's is in the way."""
    ours, report = written_results(exp), exp / RECIPES_FOLDER
    if theirs := [name for name in RUN_FILES if (exp / name).exists() and exp / name not in ours]:
        raise CrossdiarError(
            f"{exp}: holds {some_of(theirs)}, which the recipe did not write or which you have edited. "
            f"The new report is in {report}; move yours away and run again to have it copied"
        )
    with all_or_none():
        for name in RUN_FILES:
            with atomic_path(exp / name) as scratch:
                scratch.write_bytes((report / name).read_bytes())


def record_inputs(exp: Path, inputs: Sequence[Path], out: Path) -> None:
    """Note the checksums of the report in `out`, and of the files below `exp` that it was made from."""
    record = {
        "exp": os.path.relpath(exp.resolve(), out.resolve()),
        "inputs": _checksums(exp, list(map(str, inputs))),
        "outputs": _checksums(out, FILES if out != exp else RUN_FILES),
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
