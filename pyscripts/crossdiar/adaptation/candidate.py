"""A model as it is fitted to the target: first its embedding, then its segmenter, and last its settings."""

import copy
import time
from collections.abc import Collection, Sequence
from pathlib import Path

from crossdiar.adaptation.diarizing import CachedDiarizer
from crossdiar.adaptation.distillation import distil, teachers_chunks
from crossdiar.adaptation.excerpts import Excerpt, Turns, some_of_length
from crossdiar.adaptation.methods import FOR_THE_EMBEDDING, FROM_A_TEACHER, PARTS
from crossdiar.adaptation.request import Request
from crossdiar.adaptation.speakers import distance_factor, embeddings_of, people_of
from crossdiar.adaptation.target import MOST_TUNING_SECONDS, Target
from crossdiar.adaptation.teacher import Labels, teach
from crossdiar.adaptation.training_data import TrainingData
from crossdiar.adaptation.whitening import whiten
from crossdiar.config import Config, DecodingConfig
from crossdiar.models.choice import Model
from crossdiar.models.schema import Provenance
from crossdiar.models.storage import is_onnx, read_speaker_config
from crossdiar.pipeline.binarization import binarize
from crossdiar.pipeline.tuning import LINKED_CHOICES, best_settings
from crossdiar.training.processes import join_processes
from crossdiar.training.runs import Run, adapt_segmenter

TUNING_MARGIN = 0.02  # of the DER, by which a setting must win: a few minutes of audio favour some by chance
LEAST_SECONDS_FOR_LINKING = 600  # less holds too few counts of speakers to fit it to
LONG_SCHEDULE = 2  # times the epochs, where there is more to learn than a model's own turns
STUDENTS_THRESHOLD = 0.5
FIRST_ROUND, FIRST_ROUND_SHARE_OF_TIME = "first-round", 0.25


class Candidate:
    def __init__(
        self,
        name: str,
        start: CachedDiarizer,
        request: Request,
        config: Config,
        work: Path,
        fixed: Collection[str] = (),
    ) -> None:
        """It begins as `start` with the config's settings. Tuning leaves those that are `fixed`."""
        self.name, self.request, self.config, self.work, self.fixed = name, request, config, work, fixed
        self.start, self.done = start, set[str]()
        self.now = start.changed(decoding=config.decoding, linking=start.model.config.linking and config.linking)

    def fit(
        self, target: Target, known: Turns, parts: frozenset[str], teacher: CachedDiarizer, deadline: float
    ) -> None:
        """Learn the `known` turns, and elsewhere those of the `teacher`, or its own if that is where it started."""
        excerpts, epochs, count = target.for_training, self.config.adaptation.epochs, self.request.num_speakers
        labelled = {each.path for each in excerpts if each.labelled}
        taught_by = None if teacher is self.start else teacher

        def labels() -> Labels:
            return teach(taught_by or self.now, excerpts, known, count)

        all_known = all(each in known for each in excerpts)
        with_labels = bool("finetune" in parts and labelled and parts & FROM_A_TEACHER)
        if with_labels and not all_known:  # the start would teach its own habits of labelling, against the labels'
            early = (1 - FIRST_ROUND_SHARE_OF_TIME) * time.monotonic() + FIRST_ROUND_SHARE_OF_TIME * deadline
            data = TrainingData(labels(), {}, self.work / FIRST_ROUND / "data", self.now.model.config.features)
            self._train(data, labelled, {"finetune"}, epochs, FIRST_ROUND, early)
            taught_by = None
        if parts & FOR_THE_EMBEDDING:  # before the rest, as it makes a better teacher
            self.fit_embedding(excerpts, labels(), parts, teacher)
        final = labels()
        people = people_of(embeddings_of(self.now, excerpts, final)) if "matched" in parts else {}
        data = TrainingData(final, people, self.work / self.name / "data", self.now.model.config.features)
        epochs *= LONG_SCHEDULE if with_labels or (all_known and parts & FROM_A_TEACHER) else 1
        self._train(data, labelled, parts, epochs, self.name, deadline)
        if teacher is not self.start and "decoding.threshold" not in self.fixed:
            # Its old threshold made up for doubts that it has now lost. Tuning on what it has learnt would overshoot.
            decoding = self.now.model.config.decoding.model_copy(update={"threshold": STUDENTS_THRESHOLD})
            self.now = self.now.changed(decoding=decoding)
        if "settings" in parts:
            self._tune(self._degraded(target, data), {"decoding"})
        used_labels = self.start.model.config.provenance.target_labels or bool(labelled)
        provenance = Provenance(method="+".join(sorted(self.done)) or "settings", target_labels=used_labels)
        self.now = self.now.changed(provenance=provenance)

    def fit_embedding(
        self, excerpts: Sequence[Excerpt], labels: Labels, parts: Collection[str], teacher: CachedDiarizer
    ) -> None:
        """Distil it from the teacher's, where that is another, and whiten it. An ONNX model cannot be changed."""
        embedding, linking = self.now.model.embedding, self.now.model.config.linking
        if not (embedding and linking) or is_onnx(embedding):
            return
        before, work = embeddings_of(self.now, excerpts, labels), self.work / self.name
        another = teacher is not self.start and teacher.embedding_name != self.now.embedding_name
        if "distillation" in parts and another and (chunks := teachers_chunks(teacher, excerpts)):
            data = TrainingData(labels, {}, work / "distillation", read_speaker_config(embedding).features)
            audio = data.audio("taught", labels, self.config, degraded=True)
            distil(embedding, chunks, audio, self.config, embedding := work / "distilled")
            self.now = CachedDiarizer(self.now.model._replace(embedding=embedding), self.now.device)
            self.done.add("distillation")
        speakers = [*embeddings_of(self.now, excerpts, labels).values()]
        if "whitening" in parts and whiten(embedding, speakers, self.config.target_audio.whitening, work / "whitened"):
            self.now = self.now.changed(work / "whitened")
            self.done.add("whitening")
        if "linking.distance" not in self.fixed:  # at the old distance, a sharper embedding would split speakers up
            factor = distance_factor(before, embeddings_of(self.now, excerpts, labels))
            if "distillation" in self.done:  # new speakers will lie less far apart than those that it was trained on
                factor **= 0.5
            distance = round(linking.distance * factor, 3)
            self.now = self.now.changed(linking=linking.model_copy(update={"distance": distance}))

    def tune(self, turns: Turns, name: str) -> None:
        """Every candidate and the start go through this alike."""
        if not any(turns.values()):
            return
        enough = sum(each.seconds for each in turns) >= LEAST_SECONDS_FOR_LINKING
        der = self._tune(turns, set() if enough else {"linking"})
        notes = {"tuned_on": name, "dev_der": round(der, 3)}
        self.now = self.now.changed(provenance=self.now.model.config.provenance.model_copy(update=notes))

    def changes(self) -> list[str]:
        changes = [what for part, what in PARTS.items() if part in self.done]
        for section in "decoding", "linking":
            old, new = (dict(getattr(each.model.config, section) or {}) for each in (self.start, self.now))
            changes += [f"{section}.{key} from {old[key]} to {new[key]}" for key in old if old[key] != new[key]]
        return changes

    def _train(
        self, data: TrainingData, labelled: set[Path], parts: Collection[str], epochs: int, name: str, deadline: float
    ) -> None:
        saved, source, with_adapters = self.now.model.config, self.request.source, "adapters" in parts
        seconds = min(self.config.adaptation.chunk_seconds, saved.linking.window_seconds if saved.linking else 1e9)
        schedule = self.config.adaptation.model_copy(update={"epochs": epochs, "chunk_seconds": seconds})
        config = self.config.model_copy(update={"adaptation": schedule})
        if not (corpora := data.corpora(labelled, parts, config, self.now.model.network, source)):
            return
        # Adapters go on the start's own weights, which the other domains share.
        model = Model(copy.deepcopy((self.start if with_adapters else self.now).model.network), saved, None)
        with (
            join_processes(config.compute.device) as processes,
            Run.to_adapt(model, config, self.work / name, processes) as run,
        ):
            targets, against = [corpus for _, corpus in corpora], source if "dann" in parts else None
            model = adapt_segmenter(run, model, targets, against, with_adapters=with_adapters, deadline=deadline)
        saved = model.config.model_copy(update={"adaptation": self.config.adaptation})
        self.now = CachedDiarizer(self.now.model._replace(network=model.network, config=saved), self.now.device)
        self.done |= {part for part, _ in corpora} | {"dann", "adapters"}.intersection(parts)

    def _tune(self, turns: Turns, fixed: set[str]) -> float:
        """Plain decoding is tried as a start too: a segmenter that has learnt the labels' habits needs less help."""
        dev, saved, fixed = self.now.dev_set(turns, self.config.scoring), self.now.model.config, {*fixed, *self.fixed}
        free = {name for name in LINKED_CHOICES if not {"decoding", f"decoding.{name}"} & fixed}
        plain = saved.decoding.model_copy(update=DecodingConfig().model_dump(include=free))
        starts = dict.fromkeys((decoding, saved.linking) for decoding in (saved.decoding, plain))
        (best, der), *others = (best_settings([dev], start, TUNING_MARGIN, fixed) for start in starts)
        if others and others[0][1] < (1 - TUNING_MARGIN) * der:
            best, der = others[0]
        self.now = self.now.changed(decoding=best[0], linking=best[1])
        return der

    def _degraded(self, target: Target, data: TrainingData) -> Turns:
        """Degraded copies, with the teacher's turns in the starting model's habits of labelling."""
        excerpts = some_of_length(target.for_training, MOST_TUNING_SECONDS)
        habits = self.now.model.config.decoding.model_copy(update={"threshold": 0.5})
        copies = data.degraded_copies(excerpts, self.config)
        return {
            own: binarize(data.labels[each.path], each.seconds, habits)
            for each, own in zip(excerpts, copies, strict=True)
        }
