"""Open a path as a data folder, in whichever of the known layouts it has."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.data.audacity import labels_beside, read_audacity
from crossdiar.data.decoding import holds_audio
from crossdiar.data.folder import DataFolder
from crossdiar.data.kaldi import read_kaldi
from crossdiar.data.labels import read_references
from crossdiar.data.manifest_files import find_manifest
from crossdiar.data.manifests import read_manifests
from crossdiar.data.outputs import DATA_FILES, written_files
from crossdiar.data.rttm import composed
from crossdiar.data.source_kinds import STDIN, file_source, on_track
from crossdiar.data.sources import AudioSource, as_id, is_audio, label_kind, name_recordings, walk_files
from crossdiar.data.uem import read_uem

MOST_SPEAKER_LEVELS = 2  # speaker/session/file; any deeper, and the top folders are likelier to be subsets of a corpus
RAW_SUFFIXES = frozenset({".raw", ".pcm", ".vox", ".ulaw", ".alaw"})
# Not worth asking about; and the decoder might find a sound within a document or an archive.
OTHER_SUFFIXES = frozenset(
    {
        *(".txt", ".md", ".csv", ".tsv", ".json", ".jsonl", ".xml", ".html", ".yaml", ".log", ".srt", ".vtt", ".scp"),
        *(".textgrid", ".lab", ".phn", ".wrd", ".jpg", ".jpeg", ".png", ".svg", ".pdf", ".doc", ".docx", ".ppt"),
        *(".pptx", ".xlsx", ".zip", ".tar", ".gz", ".tgz", ".ark", ".npy", ".npz", ".pt", ".safetensors", ".onnx"),
    }
)

log = logging.getLogger(__name__)


def open_folder(path: Path, labels: bool = True) -> DataFolder:
    """A Kaldi data folder, lhotse manifests, or audio files with any RTTM, UEM and Audacity labels among them.

    Without `labels` only the audio is found, so that no fault in the labels can stop a command that needs none.
    """
    if not path.exists():
        raise CrossdiarError(f"{path}: no such file or folder")
    if (path / "wav.scp").exists():
        folder = read_kaldi(path, labels)
    elif manifest := find_manifest(path):
        folder = read_manifests(manifest, labels)
    else:
        folder = _read_loose_files(path, labels)
    if not folder.audio:
        raise CrossdiarError(f"{path}: found no recordings; expected audio files, a wav.scp or lhotse manifests")
    if strays := sorted({*folder.turns, *folder.regions} - {*folder.audio}):
        look_alike = {*map(composed, strays)} & {*map(composed, folder.audio)}
        raise CrossdiarError(
            f"{path}: has labels for {some_of(strays)} but no such audio; its recordings are {some_of(folder.audio)}"
            + (". Their accents are encoded differently; copy the id from the audio's name" if look_alike else "")
        )
    return folder


def open_recordings(paths: Sequence[Path], track: int | None = None) -> DataFolder:
    """Files, manifests and data folders as one set of recordings, with no labels.

    Any other file counts as audio whatever its ending, and `-` is standard input, whose id is `stdin`.
    """
    is_folder = {path: path != STDIN and (path.is_dir() or bool(find_manifest(path))) for path in paths}
    folders = [open_folder(path, labels=False) for path in is_folder if is_folder[path]]
    if len(paths) == len(folders) == 1 and not track:
        return folders[0]
    files = name_recordings([path for path in is_folder if not is_folder[path] and path != STDIN])
    audio: dict[str, AudioSource] = {name: file_source(file) for name, file in files.items()}
    for more in [folder.audio for folder in folders] + ([{"stdin": file_source(STDIN)}] if STDIN in paths else []):
        for name, source in more.items():
            if audio.setdefault(name, source) != source:
                raise CrossdiarError(f"{audio[name]} and {source} would both have the id {name}; rename one")
    return DataFolder(paths[0], {name: on_track(source, track) for name, source in audio.items()})


def _read_loose_files(path: Path, labels: bool) -> DataFolder:
    path = path.absolute()
    files = list(walk_files(path)) if path.is_dir() else [path]
    audio = name_recordings(_audio_among(files))
    folder = DataFolder(path, dict(audio))
    if labels:
        _add_labels(folder, audio, files)
    for name, file in audio.items():
        if not folder.turns and 1 <= len(levels := file.parts[len(path.parts) : -1]) <= MOST_SPEAKER_LEVELS:
            folder.speakers[name] = as_id(levels[0])
    return folder


def _audio_among(files: Sequence[Path]) -> list[Path]:
    """The decoder is asked about each file whose ending does not tell."""
    unknown = [file for file in files if not (is_audio(file) or label_kind(file) or file.name in DATA_FILES)]
    unknown = [file for file in unknown if file.suffix.lower() not in OTHER_SUFFIXES and file.is_file()]
    found = set(filter(holds_audio, unknown))
    if headerless := [file for file in unknown if file not in found and file.suffix.lower() in RAW_SUFFIXES]:
        log.warning(
            "warning: left out %s: with no header, the sample rate is unknown; convert to WAV", some_of(headerless)
        )
    return [file for file in files if is_audio(file) or file in found]


def _add_labels(folder: DataFolder, audio: Mapping[str, Path], files: Sequence[Path]) -> None:
    # A folder that we prepared inside this one has copies of its labels, which may be out of date.
    labels = [file for file in files if label_kind(file) and file.name not in written_files(file.parent)]
    turns = read_references(file for file in labels if label_kind(file) == "rttm")
    folder.turns = {as_id(name): its_turns for name, its_turns in turns.items()}
    for name, file in audio.items():
        if name not in folder.turns and (text := labels_beside(file)) and (its_turns := read_audacity(text)):
            folder.turns[name] = its_turns
    folder.regions = read_uem(*(file for file in labels if label_kind(file) == "uem"))
