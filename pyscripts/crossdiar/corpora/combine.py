"""Join several corpora of source speech into one."""

from collections.abc import Sequence
from pathlib import Path

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.data.folder import DataFolder
from crossdiar.data.kaldi import write_kaldi
from crossdiar.data.layouts import open_folder
from crossdiar.data.prepare import refuse_to_overwrite


def combine_speech(folders: Sequence[Path], out: Path) -> None:
    """Join folders of single-speaker recordings. Speakers with the same id are one person."""
    refuse_to_overwrite(out, *folders)
    whole = DataFolder(out, {})
    for folder in map(open_folder, folders):
        if folder.turns or folder.audio.keys() - folder.speakers.keys():
            raise CrossdiarError(f"{folder.path}: expected a speaker for each recording, and no segments or RTTM")
        if repeated := sorted(whole.audio.keys() & folder.audio.keys()):
            raise CrossdiarError(f"{folder.path}: an earlier folder has {some_of(repeated)} too")
        whole.audio |= folder.audio
        whole.speakers |= folder.speakers
    write_kaldi(whole, out)
