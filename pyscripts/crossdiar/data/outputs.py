"""A data folder is replaced as a whole, and only if crossdiar wrote all its data."""

import os
from pathlib import Path

from crossdiar.core.errors import some_of
from crossdiar.core.files import remove
from crossdiar.core.overwriting import Conflict, check_folder, overwrite_given
from crossdiar.core.written import LIST, is_as_written, read_list
from crossdiar.data.sources import is_audio, label_kind

DATA_FILES = frozenset(
    {
        *("wav.scp", "segments", "utt2spk", "spk2utt", "reco2dur", "reco2num_spk", "rttm", "uem", "simulated"),
        *("feats.scp", "features.yaml", "utt2domain", "recordings.jsonl.gz", "supervisions.jsonl.gz"),
    }
)


def written_files(path: Path) -> set[str]:
    return {name for name in read_list(path) if name in DATA_FILES and (path / name).exists()}


def refuse_foreign(path: Path) -> None:
    """Audio and labels count too: a wav.scp or a manifest beside them would hide them."""
    check_folder(path)
    if overwrite_given():
        return
    data = {name for name in _names(path) if name in DATA_FILES or is_audio(Path(name)) or label_kind(Path(name))}
    listing = read_list(path)
    theirs = [name for name in sorted(data) if not is_as_written(path, name, listing)]
    theirs = [name for name in theirs if os.path.lexists(path / name)]  # another job may just have removed one
    if foreign := [name for name in theirs if name not in listing]:
        raise Conflict(path, f"holds {some_of(foreign)}, which crossdiar did not write")
    if theirs:
        raise Conflict(path, f"holds {some_of(theirs)}, changed since crossdiar wrote there")


def clear_output(path: Path) -> None:
    """Remove the last data here: tables or features that were left would pass for the new data's."""
    refuse_foreign(path)
    for name in sorted(DATA_FILES.intersection(_names(path)), reverse=True):  # wav.scp first
        remove(path / name)


def claim(path: Path, name: str) -> Path:
    """The path of a data folder's file, which is listed as crossdiar's once it is written."""
    path.mkdir(parents=True, exist_ok=True)
    (path / LIST).touch()
    return path / name


def _names(path: Path) -> list[str]:
    return [file.name for file in path.iterdir() if file.name[0] != "."] if path.is_dir() else []
