"""From a target to the model to keep: read it, split it, fit the candidates, and compare them with the start."""

import logging
import math
import time
from pathlib import Path
from typing import NamedTuple

from crossdiar.adaptation.candidate import Candidate
from crossdiar.adaptation.diarizing import CachedDiarizer
from crossdiar.adaptation.excerpts import seconds_of
from crossdiar.adaptation.judging import Assessment, Judge, choose
from crossdiar.adaptation.labelling import worth_labelling
from crossdiar.adaptation.methods import FROM_A_TEACHER, THE_PAPERS, parts_of
from crossdiar.adaptation.report import START, STUDENT, TEACHER, TUNED, Report, Scores, Standing
from crossdiar.adaptation.request import Request
from crossdiar.adaptation.target import Target
from crossdiar.adaptation.teacher import clear_speech_seconds, teach
from crossdiar.config import Config
from crossdiar.core.errors import Diverged
from crossdiar.models.choice import Model
from crossdiar.pipeline.tuning import DevSet

LEAST_SPEECH_SECONDS = 90  # to teach from. Labels or DANN make do with any
AUDIO_FOR_A_MINUTE = 900  # the seconds that are used for each of --max-minutes
PASSES_AFTER_TRAINING = 5  # what tuning and judging cost, in passes over the audio

log = logging.getLogger(__name__)


class Entrant(NamedTuple):
    """A model that is to be trained."""

    name: str  # ADAPTED or STUDENT
    model: Model
    config: Config
    method: str
    fixed: set[str]  # the settings that the user chose


class Plan(NamedTuple):
    start: Entrant  # what is kept if nothing beats it: the model or its existing domain, or with --student that one
    entrants: list[Entrant]
    teacher: Model | None = None  # where it is not the start


class Contest:
    def __init__(self, request: Request, plan: Plan, target: Target, work: Path, report: Report) -> None:
        self.request, self.plan, self.target, self.work, self.report = request, plan, target, work, report
        self.config = plan.start.config
        self.start = CachedDiarizer(plan.start.model, self.config.compute.device)
        self.teacher = CachedDiarizer(plan.teacher, self.config.compute.device) if plan.teacher else self.start

    def run(self, deadline: float) -> Candidate | None:
        """The candidate to keep, or None for the start as it is. The report gets the rest."""
        request, target, report = self.request, self.target, self.report
        self._read()
        parts = {
            each.name: parts_of(each.method, target.has_labels, bool(request.source)) for each in self.plan.entrants
        }
        speech = clear_speech_seconds(teach(self.teacher, target.excerpts, target.known, request.num_speakers))
        before = self.teacher.results(target.excerpts)
        self.start.segment(target.excerpts[:1])  # to time it, where it is not the teacher
        report.to_label, report.speed = worth_labelling(before, before), round(self.start.speed)
        if speech < (least := 1 if all(own <= THE_PAPERS for own in parts.values()) else LEAST_SPEECH_SECONDS):
            report.reason = f"there are {speech:.0f} seconds of clear speech, and it needs {least}"
            return None
        if request.tuning and not (target.held_out or request.always_keep):
            report.reason = "there is too little audio to hold any out, and so nothing to judge a new model by"
            return None
        deadline -= PASSES_AFTER_TRAINING * seconds_of(target.excerpts) / self.teacher.speed
        trained = self._train(parts, deadline)
        kept = self._judge(trained) if request.tuning else next(iter(trained), None)
        if kept:
            report.adapted, report.kept, report.changes = True, kept.name, kept.changes()
            report.reason = report.reason or "it was only trained, with no tuning and no check"
            report.to_label = worth_labelling(kept.now.results(target.excerpts), before)
        report.speed = round((kept.now if kept else self.start).speed)
        self._score_hidden_labels(kept or next(iter(trained), None))
        return kept

    def _read(self) -> None:
        request, target = self.request, self.target
        self.teacher.diarizer.speaker_count(request.num_speakers, None, None)
        most = min(3600 * self.config.target_audio.most_hours, AUDIO_FOR_A_MINUTE * (request.max_minutes or math.inf))
        rate = max(each.diarizer.stages.sample_rate for each in (self.start, self.teacher))
        target.cut(self.work / "audio", rate, most)
        self.report.warnings = target.check_labels(self.teacher)
        target.split(hold_out=request.tuning)
        self.report.note_audio(target.excerpts)

    def _candidate(self, name: str, entrant: Entrant) -> Candidate:
        start = self.start
        if entrant.model is not start.model:
            start = CachedDiarizer(entrant.model, start.device)
        return Candidate(name, start, self.request, entrant.config, self.work, entrant.fixed)

    def _train(self, parts: dict[str, frozenset[str]], deadline: float) -> list[Candidate]:
        """A student learns the labels, and elsewhere its teacher's turns."""
        target, trained, teacher = self.target, list[Candidate](), self.teacher
        for number, entrant in enumerate(self.plan.entrants):
            log.info("fitting the %s model", entrant.name)
            candidate, known, own = self._candidate(entrant.name, entrant), target.known, parts[entrant.name]
            if entrant.name == STUDENT:
                teacher = self._students_teacher(trained)
                known = {**teacher.results(target.for_training, self.request.num_speakers), **known}
                own |= set() if own & FROM_A_TEACHER else {"self-training"}
            share = (deadline - time.monotonic()) / (len(self.plan.entrants) - number)
            try:
                candidate.fit(target, known, own, teacher, time.monotonic() + share)
            except Diverged:
                self.report.reason = "training collapsed, as its loss turned NaN or infinite"
                continue
            if self.request.tuning:
                candidate.tune(target.for_tuning, target.tuned_on)
            if candidate.changes():
                trained.append(candidate)
            else:
                self.report.reason = f"the method {self.request.method} found nothing to change in this model"
        return trained

    def _students_teacher(self, trained: list[Candidate]) -> CachedDiarizer:
        """A model that has learnt the labels, or else the teacher with the gains that need no training."""
        target, saved = self.target, self.teacher.model.config
        if trained and target.for_tuning:
            return trained[0].now
        own = self.config.model_copy(update={"decoding": saved.decoding, "linking": saved.linking})
        teacher = Candidate(TEACHER, self.teacher, self.request, own, self.work)
        labels = teach(self.teacher, target.for_training, target.known, self.request.num_speakers)
        teacher.fit_embedding(target.for_training, labels, {"whitening"}, self.teacher)
        teacher.tune(target.for_tuning, target.tuned_on)
        return teacher.now

    def _judge(self, trained: list[Candidate]) -> Candidate | None:
        """The start gets the tuning that the trained models have had, and is then a candidate too."""
        request, target, report = self.request, self.target, self.report
        tuned = self._candidate(TUNED, self.plan.start)
        tuned.tune(target.for_tuning, target.tuned_on)
        candidates = {each.name: each for each in [*[tuned] * bool(tuned.changes()), *trained]}
        if not candidates:
            return None
        log.info("comparing the models on %.1f minutes that were held out", seconds_of(target.held_out) / 60)
        judge = Judge(target, self.teacher, self.config.scoring, self.work / "remixed")
        models = {START: self.start} | ({TEACHER: self.teacher} if self.plan.teacher else {})
        models |= {name: each.now for name, each in candidates.items()}
        found = {name: judge.assess(name, model, self.start) for name, model in models.items()}
        starts = [found[name] for name in (START, TUNED) if name in found]
        tried = [found[each.name] for each in trained]
        best = choose(starts, tried, bool(judge.labels))
        likeliest = min(tried or starts[1:], key=lambda each: (each.collapsed, each.der))
        kept = likeliest if request.always_keep and best not in tried else best
        shown = likeliest if kept.name == START else kept  # the one that the report is about

        report.passed = kept is best and kept.name != START
        report.label_free_der = kept.label_free_der
        report.check, report.changes = shown.check, candidates[shown.name].changes()
        report.judged_on = "held-out labels" if judge.labels else "conversations remixed from held-out audio"
        report.standings = [
            _standing(each, found[START], models[name].speed) for name, each in found.items() if each.errors
        ]
        if tried or report.passed or not report.reason:
            report.reason = _reason(shown, starts, report)
        if judge.labels:
            minutes = seconds_of(target.held_out) / 60
            report.ders.append(Scores(report.judged_on, found[START].der, shown.der, True, minutes))
        return candidates.get(kept.name)

    def _score_hidden_labels(self, candidate: Candidate | None) -> None:
        for name, folder in self.target.hidden_labels() if candidate else ():
            assert candidate
            old, new = (DevSet(folder, each.diarizer, self.config.scoring) for each in (self.start, candidate.now))
            self.report.ders.append(Scores(name, old.own_der(), new.own_der(), False, old.seconds / 60))


def _standing(own: Assessment, start: Assessment, speed: float) -> Standing:
    comparison = own.against(start) if own is not start else None
    interval = comparison.difference_interval if comparison else None
    return Standing(own.name, own.der, interval, own.label_free_der, round(speed), own.collapsed)


def _reason(own: Assessment, starts: list[Assessment], report: Report) -> str:
    if own.collapsed:
        return "training collapsed, as the new model finds little of what the first one did"
    if not own.against(starts[0]):
        return "too little speech was held out to judge a new model by"
    if report.passed:
        return f"its DER on {report.judged_on} is {own.der:.2f}, against the starting model's {starts[0].der:.2f}"
    best = min(each.der for each in starts if each is not own)
    return f"the DER on {report.judged_on} went from {best:.2f} to {own.der:.2f}, which is no sure gain"
