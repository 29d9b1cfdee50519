"""Enrol the people of a folder that holds `NAME.wav` or `NAME/*.wav`, in any audio format."""

import logging
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crossdiar.clustering.labels import SpeakerCount
from crossdiar.clustering.names import Line, People, centroids_of
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.vectors import unit
from crossdiar.data.audio import read_audio
from crossdiar.data.sources import is_audio, walk_files
from crossdiar.pipeline.chunks import CHUNK_SECONDS
from crossdiar.pipeline.stages import Stages
from crossdiar.pipeline.windows import features_of
from crossdiar.simulation.codecs import through_codec
from crossdiar.simulation.responses import band_pass
from crossdiar.speakers.linking import NO_EMBEDDING

LEAST_SECONDS = 1  # of speech, for a person
SECOND_SPEAKER_SECONDS = 1.5  # less than this is a cough or a slip of the clustering
MAIN_SPEAKER_SHARE = 0.7  # with less, nothing tells which of a file's speakers it is named after
ONE_SPEAKER_COSINE = 0.75  # clusters of a file that are nearer than this are its one speaker
LINES = {"CAM++": Line(same_cosine=0.89, doubt=0.07)}
TELEPHONE_BAND = 300, 3400  # Hz
TELEPHONE_CHUNKS = 20  # of a file; more tell little that is new

log = logging.getLogger(__name__)


class _Enrolled(NamedTuple):
    """A person, or the main speaker of one of their files."""

    centroid: np.ndarray  # (dim,), as is the next
    on_telephone: np.ndarray
    seconds: float


class Enrolment:
    """The folder is listed at once. Its audio is embedded when a model first needs it, and only once for each."""

    def __init__(self, folder: Path | str) -> None:
        self.folder, self._people = Path(folder), dict[Stages, People]()
        self.files = _files_by_name(self.folder)

    def people(self, stages: Stages) -> People:
        """Their centroids, in the space of `stages.extractor.transform` of chunk embeddings."""
        if stages not in self._people:
            self._people[stages] = self._enrol(stages)
        return self._people[stages]

    def _enrol(self, stages: Stages) -> People:
        if not stages.extractor:
            raise CrossdiarError(NO_EMBEDDING)
        enrolled: dict[str, _Enrolled] = {}
        for name, files in self.files.items():
            if found := [own for file in files if (own := _main_speaker(file, stages))]:
                centroids, on_telephone, seconds = map(np.array, zip(*found, strict=True))
                if seconds.sum() < LEAST_SECONDS:
                    raise CrossdiarError(f"{files[0]}: has under {LEAST_SECONDS} s of speech, too little to enrol")
                enrolled[name] = _Enrolled(unit(seconds @ centroids), unit(seconds @ on_telephone), seconds.sum())
        if not enrolled:
            raise CrossdiarError(f"{self.folder}: no file has one voice to enrol")
        centroids, on_telephone, seconds = map(np.array, zip(*enrolled.values(), strict=True))
        return People(list(enrolled), centroids, seconds, on_telephone, LINES.get(stages.extractor.name, Line()))


def _files_by_name(folder: Path) -> dict[str, list[Path]]:
    if not folder.is_dir():
        raise CrossdiarError(f"{folder}: not a folder; enrolled people are a folder of NAME.wav or NAME/*.wav")
    files: dict[str, list[Path]] = {}
    for file in filter(is_audio, walk_files(folder)):
        name = file.stem if file.parent == folder else file.relative_to(folder).parts[0]
        if any(unicodedata.category(letter) == "Cs" for letter in name):
            raise CrossdiarError(f"{bytes(file)!r}: this name is not UTF-8; rename the file")
        # macOS stores an accent apart from its letter.
        files.setdefault(" ".join(unicodedata.normalize("NFC", name).split()) or "_", []).append(file)
    if not files:
        raise CrossdiarError(f"{folder}: holds no audio; enrolled people are NAME.wav or NAME/*.wav")
    return files


def _main_speaker(file: Path, stages: Stages) -> _Enrolled | None:
    """A file is diarized as any recording is, so that its pauses and anyone else are left out."""
    samples, rate = read_audio(file, stages.sample_rate)
    segmented = stages.segment([samples], rate)
    if not (segmented.chunks and len(segmented.embeddings)):
        raise CrossdiarError(f"{file}: has no speech to enrol")
    clustered = stages.cluster(segmented, SpeakerCount())
    centroids, seconds = centroids_of(*clustered)
    is_main = centroids @ centroids[seconds.argmax()] >= ONE_SPEAKER_COSINE
    if seconds[~is_main].sum() >= SECOND_SPEAKER_SECONDS:
        if seconds[is_main].sum() < MAIN_SPEAKER_SHARE * seconds.sum():
            log.warning("warning: %s: has more than one voice, and is not enrolled; cut it to one", file)
            return None
        log.warning("warning: %s: has more than one voice; only the one who talks most is enrolled", file)
    centroid, chunks = unit(seconds[is_main] @ centroids[is_main]), segmented.chunks
    spans = np.column_stack([chunks.start, chunks.end])[is_main[clustered.labels]] * rate / stages.segmenter.frame_rate
    speech = np.concatenate([samples[start:end] for start, end in spans[:TELEPHONE_CHUNKS].astype(int)])
    return _Enrolled(centroid, _on_telephone(speech, stages), seconds[is_main].sum())


def _on_telephone(speech: np.ndarray, stages: Stages) -> np.ndarray:
    """The centroid of this speech over a narrow line, with a mobile's codec and without. A line moves it far."""
    extractor = stages.extractor
    assert extractor
    narrow = np.convolve(speech, band_pass(*TELEPHONE_BAND, rate := stages.sample_rate), "same").astype(np.float32)
    features = features_of(np.append(narrow, through_codec(narrow, rate, "gsm")), rate, extractor.fbank)
    frames = min(round(CHUNK_SECONDS * extractor.fbank.frame_rate), len(features))
    chunks = features[: len(features) // frames * frames].reshape(-1, frames, features.shape[1])
    return unit(extractor.transform(extractor.of_chunks(chunks)).sum(0))
