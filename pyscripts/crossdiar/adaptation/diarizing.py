"""A model at work on excerpts. Its networks go over each only once, however often its settings change."""

import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from crossdiar.adaptation.excerpts import Excerpt, Turns, as_folder
from crossdiar.clustering.labels import SpeakerCount
from crossdiar.config.diarization import ScoringConfig
from crossdiar.core.progress import progress
from crossdiar.core.result import Diarization
from crossdiar.models.choice import Model
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.pipeline.stages import Segmented
from crossdiar.pipeline.tuning import DevSet

Results = Mapping[Excerpt, Diarization]


class CachedDiarizer:
    def __init__(self, model: Model, device: str) -> None:
        self.model, self.device, self.diarizer = model, device, Diarizer(model, device)
        self._segmented: dict[Path, Segmented] = {}
        self._took: dict[Excerpt, float] = {}

    def changed(self, embedding: Path | None = None, **sections: object) -> CachedDiarizer:
        """The same networks with other sections of the config, or with an `embedding` that differs in its transform."""
        config = self.model.config.model_copy(update=sections)
        model = self.model._replace(config=config, embedding=embedding or self.model.embedding)
        other = CachedDiarizer(model, self.device)
        other._segmented, other._took = self._segmented, self._took
        return other

    def keeping_babble(self) -> CachedDiarizer:
        """For audio that is known to be talk, however deep in noise."""
        other = self.changed()
        other.diarizer.stages.drops_babble = False
        return other

    @property
    def embedding_name(self) -> str | None:
        """Its kind, such as CAM++."""
        extractor = self.diarizer.stages.extractor
        return extractor.name if extractor else None

    @property
    def speed(self) -> float:
        """Seconds of audio that its networks have got through in each second."""
        return sum(excerpt.seconds for excerpt in self._took) / max(sum(self._took.values()), 1e-9)

    def segment(self, excerpts: Collection[Excerpt]) -> dict[Excerpt, Segmented]:
        for excerpt in progress([each for each in excerpts if each.path not in self._segmented], "diarizing"):
            began = time.monotonic()
            self._segmented[excerpt.path] = self.diarizer.segment(excerpt.path)
            self._took[excerpt] = time.monotonic() - began
        return {excerpt: self._segmented[excerpt.path] for excerpt in excerpts}

    def results(self, excerpts: Sequence[Excerpt], num_speakers: int | None = None) -> Results:
        return {
            excerpt: self.diarizer.decide(own, excerpt.recording, count_in(excerpt, num_speakers))
            for excerpt, own in self.segment(excerpts).items()
        }

    def dev_set(self, turns: Turns, scoring: ScoringConfig) -> DevSet:
        segmented = {excerpt.name: own for excerpt, own in self.segment(turns).items()}
        return DevSet(as_folder(turns), self.diarizer, scoring, segmented)


def count_in(excerpt: Excerpt, num_speakers: int | None) -> SpeakerCount | None:
    """A part of a recording may lack some of its speakers, so for it `num_speakers` is only a limit."""
    return SpeakerCount(num_speakers if excerpt.whole else 1, num_speakers) if num_speakers else None
