"""The adapted model as it is built: first its embedding, then its EEND, and last its settings."""

import time
from collections.abc import Collection, Mapping
from pathlib import Path

import torch

from crossdiar.adaptation.excerpts import Excerpt, some_of_length
from crossdiar.adaptation.methods import PARTS
from crossdiar.adaptation.request import Request
from crossdiar.adaptation.speakers import embeddings_of, people_of, stretch
from crossdiar.adaptation.student import TrainingData, train_student
from crossdiar.adaptation.target import MOST_TUNING_SECONDS, Target, as_folder
from crossdiar.adaptation.teacher import Labels, segment_excerpts, teach
from crossdiar.adaptation.whitening import whiten
from crossdiar.config import Config, DecodingConfig
from crossdiar.core.activity import Activity
from crossdiar.data.audio import write_audio
from crossdiar.data.folder import DataFolder
from crossdiar.models.choice import Model
from crossdiar.models.folder import Provenance, embedding_of, load_model
from crossdiar.pipeline.binarization import binarize
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.pipeline.stages import Segmented
from crossdiar.pipeline.tuning import LINKED_CHOICES, DevSet, best_settings
from crossdiar.simulation.rendering import mix

TUNING_MARGIN = 0.02  # of the DER, by which a setting must win: a few minutes of audio favour some by chance
LEAST_SECONDS_FOR_LINKING = 1200  # less holds too few counts of speakers to fit it to
SECOND_ROUND_LENGTH = 2  # times the first, with labels
FIRST_ROUND_SHARE_OF_TIME = 0.25


class Candidate:
    def __init__(self, request: Request, config: Config, parts: frozenset[str], work: Path) -> None:
        self.request, self.config, self.parts, self.work = request, config, parts, work
        self.network, self.start = load_model(request.model)
        self.embedding, self.done = embedding_of(request.model, self.start), set[str]()
        self.eend_folder = work / "eend"
        linking = config.linking if self.start.linking else None
        self.saved = self.start.model_copy(update={"decoding": config.decoding, "linking": linking})

    def diarizer(self) -> Diarizer:
        return Diarizer(Model(self.network, self.saved, self.embedding), self.config.compute.device)

    def adapt(self, target: Target, segmented: Mapping[Excerpt, Segmented], deadline: float) -> None:
        """`heard` is what the starting model made of the excerpts to train on."""
        start, epochs = self.request.model, self.config.adaptation.epochs
        labelled = any(excerpt.labelled for excerpt in segmented)
        if "finetune" in self.parts and labelled and self.parts & {"self-training", "matched"}:
            # The starting model would teach its own habits of labelling, against those of the labels.
            teacher = self.work / "teacher"
            early = (1 - FIRST_ROUND_SHARE_OF_TIME) * time.monotonic() + FIRST_ROUND_SHARE_OF_TIME * deadline
            self._train(start, target, segmented, {"finetune"}, epochs, teacher, early)
            segmented = segment_excerpts(self.diarizer(), list(segmented))
            start, epochs = start if "adapters" in self.parts else teacher, SECOND_ROUND_LENGTH * epochs
        if "whitening" in self.parts:
            self._whiten(target, segmented)
        data = self._train(start, target, segmented, self.parts, epochs, self.eend_folder, deadline)

        used_labels = self.start.provenance.target_labels or labelled
        provenance = Provenance(method="+".join(sorted(self.done)) or "settings", target_labels=used_labels)
        if "settings" in self.parts and self.saved.linking:
            self._tune(self._degraded(list(segmented), data), decoding=False)
        if reference := target.for_tuning():
            if "finetune" in self.done:  # the EEND has learnt the labels' habits, and needs less help from decoding
                plain = self.saved.decoding.model_copy(update=DecodingConfig().model_dump(include={*LINKED_CHOICES}))
                self.saved = self.saved.model_copy(update={"decoding": plain})
            der = self._tune(reference.folder, decoding=True)
            provenance = provenance.model_copy(update={"tuned_on": reference.name, "dev_der": round(der, 3)})
        self.saved = self.saved.model_copy(update={"provenance": provenance})

    def changes(self) -> list[str]:
        changes = [what for part, what in PARTS.items() if part in self.done]
        for section in "decoding", "linking":
            old, new = (dict(getattr(saved, section) or {}) for saved in (self.start, self.saved))
            changes += [f"{section}.{key} from {old[key]} to {new[key]}" for key in old if old[key] != new[key]]
        return changes

    def _train(
        self,
        start: Path,
        target: Target,
        segmented: Mapping[Excerpt, Segmented],
        parts: Collection[str],
        epochs: int,
        out: Path,
        deadline: float,
    ) -> TrainingData:
        labels = self._labels(target, segmented)
        people, rate = people_of(embeddings_of(self.diarizer(), segmented, labels)), self.saved.features.sample_rate
        data = TrainingData(labels, people, out / "data", rate)
        labelled = [excerpt.path for excerpt in segmented if excerpt.labelled]
        schedule = self.config.adaptation.model_copy(update={"epochs": epochs})
        config = self.config.model_copy(update={"adaptation": schedule})
        if trained := train_student(start, data, labelled, parts, config, self.request.source, out, deadline):
            self.network, saved = load_model(out)
            self.saved = self.saved.model_copy(
                update={"adapters": saved.adapters, "adaptation": self.config.adaptation}
            )
            self.done |= trained
        return data

    def _tune(self, folder: DataFolder, decoding: bool) -> float:
        dev, start = DevSet(folder, self.diarizer(), self.config.scoring), (self.saved.decoding, self.saved.linking)
        linking = dev.seconds >= LEAST_SECONDS_FOR_LINKING
        best, der = best_settings([dev], start, TUNING_MARGIN, decoding=decoding, linking=linking)
        self.saved = self.saved.model_copy(update={"decoding": best[0], "linking": best[1]})
        return der

    def _labels(self, target: Target, segmented: Mapping[Excerpt, Segmented]) -> Labels:
        return teach(self.diarizer(), segmented, target.known, self.request.num_speakers)

    def _whiten(self, target: Target, segmented: Mapping[Excerpt, Segmented]) -> None:
        """It comes first, as it makes a better teacher. An ONNX model cannot be changed."""
        labels, out = self._labels(target, segmented), self.work / "whitening"
        before, strength = embeddings_of(self.diarizer(), segmented, labels), self.config.target_audio.whitening
        if not (
            self.embedding and self.embedding.is_dir() and whiten(self.embedding, [*before.values()], strength, out)
        ):
            return
        self.embedding, self.done = out, self.done | {"whitening"}
        if linking := self.saved.linking:  # at the old distance, a sharper embedding would split speakers up
            distance = round(linking.distance * stretch(before, embeddings_of(self.diarizer(), segmented, labels)), 3)
            self.saved = self.saved.model_copy(update={"linking": linking.model_copy(update={"distance": distance})})

    def _degraded(self, excerpts: list[Excerpt], data: TrainingData) -> DataFolder:
        """Degraded copies, with the teacher's turns in the starting model's habits of labelling."""
        excerpts = some_of_length(excerpts, MOST_TUNING_SECONDS)
        labels = {each.path: data.labels[each.path] for each in excerpts}
        audio, turns = data.audio("tuning", labels, self.config, degraded=True), {}
        habits = self.saved.decoding.model_copy(update={"threshold": 0.5})
        for clip, excerpt in enumerate(excerpts):
            copy = excerpt._replace(path=self.work / "degraded" / excerpt.path.name)
            dry = audio.gather([(clip, 0)], round(excerpt.seconds * audio.rate))
            write_audio(copy.path, mix(dry, torch.device("cpu"))[0].numpy(), audio.rate)
            turns[copy] = list(
                binarize(Activity(labels[excerpt.path], self.network.frame_rate), excerpt.seconds, habits)
            )
        return as_folder(self.request.target, turns)
