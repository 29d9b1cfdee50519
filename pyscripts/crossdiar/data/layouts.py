"""Open a path as a data folder, in whichever of the known layouts it has."""

from collections.abc import Sequence
from pathlib import Path

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.data.audacity import labels_beside, read_audacity
from crossdiar.data.folder import DataFolder
from crossdiar.data.kaldi import read_kaldi
from crossdiar.data.labels import read_references
from crossdiar.data.manifests import find_manifest, read_manifests
from crossdiar.data.outputs import written_files
from crossdiar.data.sources import AudioSource, as_id, is_audio, label_kind, name_recordings, walk_files
from crossdiar.data.uem import read_uem

MOST_SPEAKER_LEVELS = 2  # speaker/session/file; any deeper, and the top folders are likelier to be subsets of a corpus


def open_folder(path: Path) -> DataFolder:
    """A Kaldi data folder, lhotse manifests, or audio files with any RTTM, UEM and Audacity labels among them."""
    if not path.exists():
        raise CrossdiarError(f"{path}: no such file or folder")
    if (path / "wav.scp").exists():
        folder = read_kaldi(path)
    elif manifest := find_manifest(path):
        folder = read_manifests(manifest)
    else:
        folder = _read_loose_files(path)
    if not folder.audio:
        raise CrossdiarError(f"{path}: found no recordings; expected audio files, a wav.scp or lhotse manifests")
    if strays := sorted({*folder.turns, *folder.regions} - {*folder.audio}):
        raise CrossdiarError(
            f"{path}: has labels for {some_of(strays)} but no such audio; its recordings are {some_of(folder.audio)}"
        )
    return folder


def open_recordings(paths: Sequence[Path]) -> DataFolder:
    """Files and data folders as one set of recordings. A file counts as audio whatever its ending."""
    folders = [open_folder(path) for path in paths if path.is_dir()]
    if len(paths) == len(folders) == 1:
        return folders[0]
    audio: dict[str, AudioSource] = dict(name_recordings([path for path in dict.fromkeys(paths) if not path.is_dir()]))
    for folder in folders:
        for name, source in folder.audio.items():
            if audio.setdefault(name, source) != source:
                raise CrossdiarError(f"{audio[name]} and {source} would both have the id {name}; rename one")
    return DataFolder(paths[0], audio)


def _read_loose_files(path: Path) -> DataFolder:
    path = path.absolute()
    files = list(walk_files(path)) if path.is_dir() else [path]
    audio = name_recordings([file for file in files if is_audio(file)])
    folder = DataFolder(path, dict(audio))
    # A folder that we prepared inside this one has copies of its labels, which may be out of date.
    labels = [file for file in files if label_kind(file) and file.name not in written_files(file.parent)]
    folder.turns = read_references(file for file in labels if label_kind(file) == "rttm")
    for name, file in audio.items():
        if name not in folder.turns and (text := labels_beside(file)) and (turns := read_audacity(text)):
            folder.turns[name] = turns
    folder.regions = read_uem(*(file for file in labels if label_kind(file) == "uem"))
    for name, file in audio.items():
        if not folder.turns and 1 <= len(levels := file.parts[len(path.parts) : -1]) <= MOST_SPEAKER_LEVELS:
            folder.speakers[name] = as_id(levels[0])
    return folder
