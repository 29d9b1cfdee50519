"""The adapted model as it is built: first its embedding, then its EEND, and last its settings."""

import time
from collections.abc import Collection, Mapping
from pathlib import Path

import torch

from crossdiar.adaptation.excerpts import Excerpt, some_of_length
from crossdiar.adaptation.methods import PARTS
from crossdiar.adaptation.request import Request
from crossdiar.adaptation.student import Material, train_student
from crossdiar.adaptation.target import MOST_TUNING_SECONDS, Target, as_folder
from crossdiar.adaptation.teacher import Labels, hear_excerpts, teach
from crossdiar.adaptation.voices import people_of, stretch, voices_of
from crossdiar.adaptation.whitening import whiten
from crossdiar.config import Config, DecodingConfig
from crossdiar.data.audio import write_audio
from crossdiar.data.folder import DataFolder
from crossdiar.inference.decoding import decode
from crossdiar.inference.diarizer import Diarizer, Heard
from crossdiar.inference.tuning import LINKED_CHOICES, DevSet, best_settings
from crossdiar.models.folder import Provenance, embedding_of, load_model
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
        self.card = self.start.model_copy(update={"decoding": config.decoding, "linking": linking})

    def diarizer(self) -> Diarizer:
        return Diarizer(self.network, self.card, self.config.compute.device, self.embedding)

    def adapt(self, target: Target, heard: Mapping[Excerpt, Heard], deadline: float) -> None:
        """`heard` is what the starting model made of the excerpts to train on."""
        start, epochs = self.request.model, self.config.adaptation.epochs
        labelled = any(excerpt.labelled for excerpt in heard)
        if "finetune" in self.parts and labelled and self.parts & {"self-training", "matched"}:
            # The starting model would teach its own habits of labelling, against those of the labels.
            teacher = self.work / "teacher"
            early = (1 - FIRST_ROUND_SHARE_OF_TIME) * time.monotonic() + FIRST_ROUND_SHARE_OF_TIME * deadline
            self._train(start, target, heard, {"finetune"}, epochs, teacher, early)
            heard = hear_excerpts(self.diarizer(), list(heard))
            start, epochs = start if "adapters" in self.parts else teacher, SECOND_ROUND_LENGTH * epochs
        if "whitening" in self.parts:
            heard = self._whiten(target, heard)
        material = self._train(start, target, heard, self.parts, epochs, self.eend_folder, deadline)

        used_labels = self.start.provenance.target_labels or labelled
        provenance = Provenance(method="+".join(sorted(self.done)) or "settings", target_labels=used_labels)
        if "settings" in self.parts and self.card.linking:
            self._tune(self._degraded(list(heard), material), decoding=False)
        if reference := target.for_tuning():
            if "finetune" in self.done:  # the EEND has learnt the labels' habits, and needs less help from decoding
                plain = self.card.decoding.model_copy(update=DecodingConfig().model_dump(include={*LINKED_CHOICES}))
                self.card = self.card.model_copy(update={"decoding": plain})
            der = self._tune(reference.folder, decoding=True)
            provenance = provenance.model_copy(update={"tuned_on": reference.name, "dev_der": round(der, 3)})
        self.card = self.card.model_copy(update={"provenance": provenance})

    def changes(self) -> list[str]:
        changes = [what for part, what in PARTS.items() if part in self.done]
        for section in "decoding", "linking":
            old, new = (dict(getattr(card, section) or {}) for card in (self.start, self.card))
            changes += [f"{section}.{key} from {old[key]} to {new[key]}" for key in old if old[key] != new[key]]
        return changes

    def _train(
        self,
        start: Path,
        target: Target,
        heard: Mapping[Excerpt, Heard],
        parts: Collection[str],
        epochs: int,
        out: Path,
        deadline: float,
    ) -> Material:
        labels = self._labels(target, heard)
        people, rate = people_of(voices_of(heard, labels)), self.card.features.sample_rate
        material = Material(labels, people, out / "material", rate)
        labelled = [excerpt.path for excerpt in heard if excerpt.labelled]
        schedule = self.config.adaptation.model_copy(update={"epochs": epochs})
        config = self.config.model_copy(update={"adaptation": schedule})
        if trained := train_student(start, material, labelled, parts, config, self.request.source, out, deadline):
            self.network, card = load_model(out)
            self.card = self.card.model_copy(update={"adapters": card.adapters, "adaptation": self.config.adaptation})
            self.done |= trained
        return material

    def _tune(self, folder: DataFolder, decoding: bool) -> float:
        dev, start = DevSet(folder, self.diarizer(), self.config.scoring), (self.card.decoding, self.card.linking)
        linking = dev.seconds >= LEAST_SECONDS_FOR_LINKING
        best, der = best_settings([dev], start, TUNING_MARGIN, decoding=decoding, linking=linking)
        self.card = self.card.model_copy(update={"decoding": best[0], "linking": best[1]})
        return der

    def _labels(self, target: Target, heard: Mapping[Excerpt, Heard]) -> Labels:
        return teach(self.diarizer(), heard, target.known, self.request.num_speakers)

    def _whiten(self, target: Target, heard: Mapping[Excerpt, Heard]) -> Mapping[Excerpt, Heard]:
        """Returns what the model hears afterwards, which makes a better teacher. An ONNX model cannot be changed."""
        labels, out = self._labels(target, heard), self.work / "whitening"
        before, strength = voices_of(heard, labels), self.config.target_audio.whitening
        if not (
            self.embedding and self.embedding.is_dir() and whiten(self.embedding, [*before.values()], strength, out)
        ):
            return heard
        self.embedding, self.done = out, self.done | {"whitening"}
        heard = hear_excerpts(self.diarizer(), list(heard))
        if linking := self.card.linking:  # at the old distance, a sharper embedding would split speakers up
            distance = round(linking.distance * stretch(before, voices_of(heard, labels)), 3)
            self.card = self.card.model_copy(update={"linking": linking.model_copy(update={"distance": distance})})
        return heard

    def _degraded(self, excerpts: list[Excerpt], material: Material) -> DataFolder:
        """Degraded copies, with the teacher's turns in the starting model's habits of labelling."""
        excerpts = some_of_length(excerpts, MOST_TUNING_SECONDS)
        labels = {each.path: material.labels[each.path] for each in excerpts}
        audio, turns = material.audio("tuning", labels, self.config, degraded=True), {}
        habits = self.card.decoding.model_copy(update={"threshold": 0.5})
        for clip, excerpt in enumerate(excerpts):
            copy = excerpt._replace(path=self.work / "degraded" / excerpt.path.name)
            dry = audio.gather([(clip, 0)], round(excerpt.seconds * audio.rate))
            write_audio(copy.path, mix(dry, torch.device("cpu"))[0].numpy(), audio.rate)
            turns[copy] = list(decode(labels[excerpt.path], excerpt.seconds, habits))
        return as_folder(self.request.target, turns)
