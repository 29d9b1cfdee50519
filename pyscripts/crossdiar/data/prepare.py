"""Turn users' recordings into the checked Kaldi folders that the later stages read."""

import hashlib
from dataclasses import replace
from pathlib import Path

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import all_or_none
from crossdiar.core.overwriting import Conflict, overwrite_given
from crossdiar.data.checks import checked, checked_once, describe
from crossdiar.data.folder import DataFolder
from crossdiar.data.kaldi import write_kaldi
from crossdiar.data.layouts import open_folder
from crossdiar.data.outputs import clear_output, refuse_foreign

DEV_SHARE = 0.25


def prepare(source: Path, out: Path, num_speakers: int | None = None, need_labels: bool = False) -> None:
    refuse_to_overwrite(out, source)
    folder = checked(open_folder(source))
    if need_labels:
        require_labels(folder)
    describe(folder, num_speakers)
    with all_or_none():
        write_kaldi(folder, out)


def require_labels(folder: DataFolder) -> None:
    if not folder.labelled_regions():
        raise CrossdiarError(f"{folder.path}: has no labels, and a dev set needs them; add an RTTM file")


def refuse_to_overwrite(out: Path, *inputs: Path | None) -> None:
    """Refuse, before any work is done, an output folder that is an input or that holds a user's own data."""
    for path in filter(None, inputs):
        if out.resolve() == (path.parent if path.is_file() else path).resolve() and not overwrite_given():
            raise Conflict(out, "is an input too")
    refuse_foreign(out)


def hold_out(folder: DataFolder) -> tuple[DataFolder, DataFolder | None]:
    """Split off a dev set of labelled recordings. There is none unless some labels would remain to train on."""
    labelled = [name for name in folder.labelled_regions() if folder.turns.get(name)]
    if len(labelled) < 2:
        return folder, None
    # By a hash of the id: adding a recording then moves few others from one side to the other.
    labelled.sort(key=lambda name: hashlib.sha256(name.encode()).digest())
    dev = labelled[: min(max(round(DEV_SHARE * len(labelled)), 1), len(labelled) - 1)]
    return folder.subset({*folder.audio} - {*dev}), folder.subset(dev)


def split(source: Path, out: Path) -> None:
    """Write `out/train`, and `out/dev` if the labels allow one."""
    refuse_to_overwrite(out / "train", source)
    refuse_to_overwrite(out / "dev", source)
    parts = hold_out(checked_once(open_folder(source)))
    with all_or_none():
        for name, part in zip(("train", "dev"), parts, strict=True):
            if part:
                write_kaldi(part, out / name)
                describe(replace(part, path=out / name))
            else:
                clear_output(out / name)
