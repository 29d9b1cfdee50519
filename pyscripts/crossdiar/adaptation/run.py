"""`crossdiar adapt`: segment, adapt, check, and keep the better model."""

import logging
import math
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crossdiar import __version__
from crossdiar.adaptation.candidate import Candidate
from crossdiar.adaptation.check import check
from crossdiar.adaptation.excerpts import some_of_length
from crossdiar.adaptation.methods import THE_PAPERS, parts_of
from crossdiar.adaptation.report import Report, Scores, read_report, worth_labelling
from crossdiar.adaptation.request import Request
from crossdiar.adaptation.target import Target
from crossdiar.adaptation.teacher import clear_speech_seconds, segment_excerpts
from crossdiar.config import ComputeConfig, Config
from crossdiar.core.errors import CrossdiarError, Diverged
from crossdiar.core.files import locked, read_text, write_text
from crossdiar.core.model_files import HISTORY, RUN, check_model_folder, model_files, new_model
from crossdiar.core.overwriting import Conflict, Rule, writing_by
from crossdiar.core.private import private_folder
from crossdiar.core.written import checksum
from crossdiar.data.prepare import refuse_to_overwrite
from crossdiar.data.sources import as_id
from crossdiar.fingerprints import digest, fingerprint
from crossdiar.models.folder import add_domain, check_domain_name, copy_model, read_config, save_with_embedding
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.pipeline.domains import signature_of
from crossdiar.pipeline.tuning import DevSet

WORK = ".adapting"  # below the output: the checkpoints of a run that has not finished
ROUNDS = ("teacher", "eend")  # the folders in which a Candidate trains
LEAST_SPEECH_SECONDS = 90  # to teach from. Labels or DANN make do with any
CHECK_SECONDS = 1200
AUDIO_FOR_A_MINUTE = 900  # the seconds that are used for each of --max-minutes
PASSES_AFTER_TRAINING = 8  # what tuning and the check cost, in passes over the audio

log = logging.getLogger(__name__)


def default_config(model: Path) -> Config:
    sections = read_config(model).model_dump(include={"adaptation", "decoding", "linking"})
    return Config(**sections, compute=ComputeConfig(checkpoint_minutes=0.5))


def adapt(request: Request, config: Config | None = None) -> Report:
    """Leave the adapted model in `request.out`, or the starting one if that is no worse."""
    with writing_by(Rule(overwrite=request.overwrite)):
        return _adapt(request, config)


def _adapt(request: Request, config: Config | None) -> Report:
    deadline, out = time.monotonic() + 60 * (request.max_minutes or math.inf), request.out
    saved, target = read_config(request.model), Target(request)
    parts = parts_of(request.method + "+adapters" * bool(saved.domains), target.has_labels, bool(request.source))
    domain = request.domain or as_id(request.target.resolve().name)
    _refuse(request, parts, domain)
    config = (config or default_config(request.model)).model_copy(
        update={"features": saved.features, "model": saved.model}
    )
    report = Report(_job(request, config))
    if earlier := _finished(out, report.job):
        log.info("%s is up to date", out)
        return earlier
    check_model_folder(out)
    with locked(out):
        with _work_folder(out, report.job) as work:
            candidate = Candidate(request, config, parts, work)
            with writing_by(None):
                _adapt_and_judge(candidate, target, report, deadline)
            with new_model(out) as folder:
                _save(folder, candidate, target, report, domain)
        shutil.rmtree(out / WORK, ignore_errors=True)
    return report


def _finished(out: Path, job: str) -> Report | None:
    with suppress(CrossdiarError, FileNotFoundError):  # whatever else lies there is for check_model_folder to judge
        read_config(out)
        unchanged = not (out / RUN).is_file() or read_text(out / RUN) == _checksums(out)
        if unchanged and (report := read_report(out)).job == job:
            return report
    return None


def _checksums(model: Path) -> str:
    return digest([checksum(file) for file in model_files(model) if file.name not in (HISTORY, RUN)])


@contextmanager
def _work_folder(out: Path, job: str) -> Iterator[Path]:
    """A private folder for the copies of the audio. Only its checkpoints, which are links into `out`, outlast it."""
    (out / WORK).mkdir(0o700, exist_ok=True)
    with private_folder(out) as work:
        for name in ROUNDS:
            (kept := out.absolute() / WORK / job / name / "checkpoints").mkdir(parents=True, exist_ok=True)
            (work / name).mkdir()
            (work / name / "checkpoints").symlink_to(kept)
        try:
            yield work
        finally:
            if not any((out / WORK).glob("*/*/checkpoints/*")):
                shutil.rmtree(out / WORK, ignore_errors=True)


def _save(out: Path, candidate: Candidate, target: Target, report: Report, domain: str) -> None:
    saved = candidate.saved
    if report.adapted and "adapters" not in candidate.parts:
        save_with_embedding(out, candidate.network, saved, candidate.embedding)
    else:
        copy_model(candidate.request.model, out)
    if report.adapted and "adapters" in candidate.parts:
        signature = signature_of([excerpt.path for excerpt in target.excerpts], saved.features)
        add_domain(
            out, domain, candidate.network, saved.model_copy(update={"signature": signature}), candidate.embedding
        )
    if (history := candidate.eend_folder / HISTORY).exists():
        shutil.copyfile(history, out / HISTORY)
    report.save(out)
    write_text(out / RUN, _checksums(out))


def _refuse(request: Request, parts: frozenset[str], domain: str) -> None:
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise CrossdiarError("several processes can only train: add --no-tuning, and then run `crossdiar tune`")
    refuse_to_overwrite(request.out, request.model, request.target, request.source, request.dev)
    out, model = request.out.resolve(), request.model.resolve()
    if (out in model.parents or model in out.parents) and not request.overwrite:
        raise Conflict(request.out, f"holds the model {request.model}, or lies in it")
    if "adapters" in parts:
        check_domain_name(domain)
    elif request.domain:
        raise CrossdiarError("--domain names the domain that --method adapters adds")


def _job(request: Request, config: Config) -> str:
    options = {name: value for name, value in vars(request).items() if name not in ("out", "overwrite")}
    inputs = {name: fingerprint(value) for name, value in options.items() if isinstance(value, Path)}
    return digest([__version__, options | inputs, config.model_dump(exclude={"compute"})])


def _adapt_and_judge(candidate: Candidate, target: Target, report: Report, deadline: float) -> None:
    request, config = candidate.request, candidate.config
    first = Diarizer.load(request.model, config.compute.device, domain="source")
    first.speaker_count(request.num_speakers, None, None)
    most = min(3600 * config.target_audio.most_hours, AUDIO_FOR_A_MINUTE * (request.max_minutes or math.inf))
    target.cut(candidate.work / "audio", first.stages.sample_rate, most)
    report.note_audio(target.excerpts)

    began = time.monotonic()
    segmented = segment_excerpts(first, target.excerpts)
    before = {excerpt: first.decide(own, excerpt.recording) for excerpt, own in segmented.items()}
    deadline -= PASSES_AFTER_TRAINING * (time.monotonic() - began)
    report.to_label = worth_labelling(before, before)
    speech = clear_speech_seconds(before, target.known)
    if speech < (least := 1 if candidate.parts <= THE_PAPERS else LEAST_SPEECH_SECONDS):
        report.reason = f"there are {speech:.0f} seconds of clear speech, and it needs {least}"
        return
    try:
        candidate.adapt(target, {excerpt: segmented[excerpt] for excerpt in target.for_training}, deadline)
    except Diverged:
        report.reason = "training collapsed, as its loss turned NaN or infinite"
        return
    if not (changes := candidate.changes()):
        report.reason = f"this model and this audio allow no part of the method {request.method}"
        return

    adapted = candidate.diarizer()
    after = {
        each: adapted.decide(own, each.recording) for each, own in segment_excerpts(adapted, list(segmented)).items()
    }
    report.changes = changes
    report.check = check(some_of_length(target.excerpts, CHECK_SECONDS), first, before, adapted, after)
    for reference in target.for_scoring():
        old, new = (DevSet(reference.folder, each, config.scoring) for each in (first, adapted))
        report.ders.append(Scores(reference.name, old.own_der(), new.own_der(), reference.decides, old.seconds / 60))
    report.judge(request.always_keep)
    if report.adapted:
        report.to_label = worth_labelling(after, before)
