"""Enrol the people of a folder that holds `NAME.wav` or `NAME/*.wav`, in any audio format."""

import logging
import unicodedata
from pathlib import Path

import numpy as np

from crossdiar.clustering.names import People, centroids_of
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.vectors import unit
from crossdiar.data.audio import read_blocks
from crossdiar.data.sources import is_audio, walk_files
from crossdiar.pipeline.stages import Stages

LEAST_SECONDS = 1  # of speech, for a person
SECOND_VOICE_SECONDS = 1.5  # less than this is a cough or a slip of the clustering
MAIN_VOICE_SHARE = 0.7  # with less, nothing tells which of a file's voices is the one that it is named after

log = logging.getLogger(__name__)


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
            raise CrossdiarError(f"{self.folder}: this model has no embedding to know people by; add --embedding")
        names, centroids, seconds = [], [], []
        for name, files in self.files.items():
            if voices := [voice for file in files if (voice := _main_voice(file, stages))]:
                own, weights = map(np.array, zip(*voices, strict=True))
                if weights.sum() < LEAST_SECONDS:
                    raise CrossdiarError(f"{files[0]}: has under {LEAST_SECONDS} s of speech, too little to enrol")
                names.append(name)
                centroids.append(unit(weights @ own))
                seconds.append(weights.sum())
        if not names:
            raise CrossdiarError(f"{self.folder}: no file has one voice to enrol")
        return People(names, np.array(centroids), np.array(seconds))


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


def _main_voice(file: Path, stages: Stages) -> tuple[np.ndarray, float] | None:
    """Its centroid and seconds. A file is diarized as any recording is, so that pauses and others are left out."""
    segmented = stages.segment((block for block, _ in read_blocks(file, stages.sample_rate)), stages.sample_rate)
    if not len(segmented.embeddings):
        raise CrossdiarError(f"{file}: has no speech to enrol")
    centroids, seconds = centroids_of(*stages.cluster(segmented))
    is_main = centroids @ centroids[seconds.argmax()] >= People._field_defaults["threshold"]
    if seconds[~is_main].sum() >= SECOND_VOICE_SECONDS:
        if seconds[is_main].sum() < MAIN_VOICE_SHARE * seconds.sum():
            log.warning("warning: %s: has more than one voice, and is not enrolled; cut it to one", file)
            return None
        log.warning("warning: %s: has more than one voice; only the one who talks most is enrolled", file)
    return unit(seconds[is_main] @ centroids[is_main]), float(seconds[is_main].sum())
