"""How a command declares its outputs. It then has --overwrite, and every other path that it is given is an input."""

import os
import re
import shlex
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.overwriting import Rule, check_folder, real_path


def add_overwrite(parser: ArgumentParser) -> None:
    if "--overwrite" not in parser._option_string_actions:
        text = "also replace an input, a file that you did not name, or another model"
        parser.add_argument("--overwrite", action="store_true", default=SUPPRESS, help=text)


def _add_output(kind: str, parser: ArgumentParser, *names: str, **options: Any) -> None:
    action = parser.add_argument(*names, type=Path, **options)
    parser.set_defaults(outputs={**(parser.get_default("outputs") or {}), action.dest: kind})
    add_overwrite(parser)


add_output_file = partial(_add_output, "file")  # it is replaced. If it is a folder after all, nothing in it is
add_output_folder = partial(_add_output, "folder")  # what crossdiar wrote in it is replaced, unless it was edited
add_output_model = partial(_add_output, "model")  # to be saved through core/model_files.py


def rule_of(args: Namespace, argument_file: Path | None = None) -> Rule:
    args.overwrite = getattr(args, "overwrite", False)
    kinds: dict[str, str] = getattr(args, "outputs", {})
    outputs = [(kind, path) for name, kind in kinds.items() if (path := getattr(args, name))]
    files, folders = ([path for kind, path in outputs if kind == wanted] for wanted in ("file", "folder"))
    given = [value for name, value in vars(args).items() if name not in kinds]
    words = [word for value in given for word in (value if isinstance(value, list) else [value])]
    inputs = [word for word in (*words, argument_file) if isinstance(word, Path)]
    if isinstance(configs := getattr(args, "config", None), list):
        inputs += map(Path, configs)
    if kinds.get("out") in ("folder", "model") and args.out:
        check_folder(args.out)
    return Rule(files, folders, partial(_files_in, inputs, folders), args.overwrite)


def _files_in(inputs: Sequence[Path], output_folders: Sequence[Path]) -> Iterator[Path]:
    """The inputs' files, and the audio that they name. An output folder within an input is no part of it."""
    seen = set(map(real_path, output_folders)) - set(map(real_path, inputs))
    for path in inputs:
        yield path
        yield from _listed_audio(path)
        for parent, folders, names in os.walk(path, followlinks=True):
            if (real := real_path(Path(parent))) in seen:
                folders.clear()
                continue
            seen.add(real)
            folders[:] = [name for name in folders if not name.startswith(".")]
            yield from (Path(parent, name) for name in names)


def _listed_audio(path: Path) -> Iterator[Path]:
    """Any word of a command may be a file. A folder that cannot be read is for the command itself to refuse."""
    from crossdiar.data.kaldi import read_table
    from crossdiar.data.manifest_files import find_manifest
    from crossdiar.data.manifests import read_manifests
    from crossdiar.data.sources import parse_wav_entry

    with suppress(CrossdiarError, OSError):
        if (table := path / "wav.scp").is_file():
            entries = list(read_table(table).values())
        elif (path.is_dir() or path.is_file()) and (manifest := find_manifest(path)):
            entries = list(map(str, read_manifests(manifest).audio.values()))
        else:
            return
        for entry in entries:
            words = [entry]
            with suppress(ValueError):
                words += shlex.split(entry) if " " in entry else []
            for word in words:
                if isinstance(file := parse_wav_entry(re.sub(r":\d+$", "", word.rstrip("|")), table), Path):
                    yield file
