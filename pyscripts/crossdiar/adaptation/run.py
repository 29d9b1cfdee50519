"""`crossdiar adapt`: open the models, have the candidates fitted and judged, and write the one that is kept."""

import logging
import math
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crossdiar import __version__
from crossdiar.adaptation.candidate import FIRST_ROUND, Candidate
from crossdiar.adaptation.contest import Contest, Entrant, Plan
from crossdiar.adaptation.methods import THE_PAPERS, parts_of
from crossdiar.adaptation.report import ADAPTED, START, STUDENT, Report, read_report
from crossdiar.adaptation.request import Request
from crossdiar.adaptation.target import Target
from crossdiar.adaptation.untuned import train_on_everything
from crossdiar.config import ComputeConfig, Config, load_config
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import locked, read_text, write_text
from crossdiar.core.model_files import DOMAINS, HISTORY, RUN, check_model_folder, model_files, new_model
from crossdiar.core.overwriting import Conflict, Rule, writing_by
from crossdiar.core.private import private_folder
from crossdiar.core.written import checksum
from crossdiar.data.prepare import refuse_to_overwrite
from crossdiar.data.sources import as_id
from crossdiar.fingerprints import digest, fingerprint
from crossdiar.models.choice import Model, open_folder, open_model
from crossdiar.models.eend import Eend
from crossdiar.models.folder import add_domain, save_with_domains
from crossdiar.models.schema import check_domain_name
from crossdiar.models.storage import read_config
from crossdiar.pipeline.domains import signature_of
from crossdiar.pipeline.tuning import fixed_by
from crossdiar.pretrained import INCLUDED

WORK = ".adapting"  # below the output: the checkpoints of a run that has not finished

log = logging.getLogger(__name__)


def default_config(model: Model) -> Config:
    sections = model.config.model_dump(include={"adaptation", "decoding", "linking"})
    return Config(**sections, compute=ComputeConfig(checkpoint_minutes=0.5))


def adapt(request: Request) -> Report:
    """Leave in `request.out` the most accurate of the starting model, the adapted one and the student."""
    with writing_by(Rule(overwrite=request.overwrite)):
        return _adapt(request)


def _adapt(request: Request) -> Report:
    deadline, out = time.monotonic() + 60 * (request.max_minutes or math.inf), request.out
    model = open_model(request.model)
    root = open_model(request.student) if request.student else model  # the one that is written, changed or not
    refuse_to_overwrite(out, model.folder, root.folder, request.target, request.source, request.dev)
    if not (request.tuning or request.student):
        parts = parts_of(
            request.method if request.method != "auto" else "dann", request.use_labels, bool(request.source)
        )
        if parts <= THE_PAPERS:
            config = _entrant(ADAPTED, request, model).config
            return train_on_everything(request, model, config, "dann" if "dann" in parts else "finetune")
    target, own = Target(request), _entrant(STUDENT if request.student else ADAPTED, request, root)
    parts = parts_of(own.method, target.has_labels, bool(request.source))
    domain = request.domain or as_id(request.target.resolve().name) if "adapters" in parts else None
    _refuse(request, [model, root], parts, domain)
    plan = _plan(request, model, own, domain)
    report = Report(_job(request, plan))
    if earlier := _finished(out, report.job):
        log.info("%s is up to date", out)
        return earlier
    check_model_folder(out)
    with locked(out):
        with _work_folder(out, report.job) as work:
            with writing_by(None):
                kept = Contest(request, plan, target, work, report).run(deadline)
            with new_model(out) as folder:
                _save(folder, root, kept, target, domain)
                report.save(folder)
                write_text(folder / RUN, _checksums(folder))
        shutil.rmtree(out / WORK, ignore_errors=True)
    return report


def _entrant(name: str, request: Request, model: Model) -> Entrant:
    config = load_config(request.config, request.settings, default_config(model))
    method = request.method + "+adapters" * bool(model.config.domains)
    return Entrant(name, model, config, method, fixed_by(request.settings, model))


def _plan(request: Request, model: Model, own: Entrant, domain: str | None) -> Plan:
    """By default the included model is tried as a student too, unless the start is an EEND itself."""
    start, entrants, root = own, [own], own.model
    if root.folder and domain in root.config.domains:  # it is adapted again, and must not become worse than it is
        start = _entrant(START, request, open_folder(root.folder / DOMAINS / str(domain), root.folder))
    if own.method == "auto" and request.tuning and not (request.student or isinstance(model.network, Eend)):
        student = _entrant(STUDENT, request, open_model(INCLUDED))
        # The user's linking is for the start's embedding.
        config = student.config.model_copy(update={"linking": student.model.config.linking})
        fixed = {name for name in student.fixed if not name.startswith("linking")}
        entrants.append(student._replace(config=config, fixed=fixed))
    return Plan(start, entrants, model if request.student else None)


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
        for name in FIRST_ROUND, ADAPTED, STUDENT:
            (kept := out.absolute() / WORK / job / name / "checkpoints").mkdir(parents=True, exist_ok=True)
            (work / name).mkdir()
            (work / name / "checkpoints").symlink_to(kept)
        try:
            yield work
        finally:
            if not any((out / WORK).glob("*/*/checkpoints/*")):
                shutil.rmtree(out / WORK, ignore_errors=True)


def _save(out: Path, root: Model, kept: Candidate | None, target: Target, domain: str | None) -> None:
    network, saved, embedding, folder = kept.now.model if kept and not domain else root
    save_with_domains(out, network, saved, embedding, folder)
    if kept and domain:
        network, saved, embedding, _ = kept.now.model
        signature = signature_of([excerpt.path for excerpt in target.excerpts], saved.features)
        add_domain(out, domain, network, saved.model_copy(update={"signature": signature}), embedding)
    if kept and (history := kept.work / kept.name / HISTORY).exists():
        shutil.copyfile(history, out / HISTORY)


def _refuse(request: Request, models: list[Model], parts: frozenset[str], domain: str | None) -> None:
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise CrossdiarError("several processes can only train, by dann or finetune: add --no-tuning, and then tune")
    out = request.out.resolve()
    for folder in (model.folder for model in models if model.folder and not request.overwrite):
        if out in folder.resolve().parents or folder.resolve() in out.parents:
            raise Conflict(request.out, f"holds the model {folder}, or lies in it")
    if domain is not None:
        check_domain_name(domain)
    elif request.domain:
        raise CrossdiarError("--domain names the domain that --method adapters adds")
    if "settings" in parts and not models[-1].config.linking:
        raise CrossdiarError("the method `settings` tunes the linking, and this model has no embedding to link by")


def _job(request: Request, plan: Plan) -> str:
    options = {
        name: value for name, value in vars(request).items() if name not in ("out", "overwrite", "config", "settings")
    }
    inputs = {name: fingerprint(value) for name, value in options.items() if isinstance(value, Path)}
    models = [each for each in (plan.teacher, *(entrant.model for entrant in plan.entrants)) if each]
    files = [fingerprint(path) for model in models for path in (model.folder, model.embedding) if path]
    configs = [(each.config.model_dump(exclude={"compute"}), sorted(each.fixed)) for each in plan.entrants]
    return digest([__version__, options | inputs, files, configs])
