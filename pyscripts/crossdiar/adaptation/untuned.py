"""Fine-tuning or DANN on all the audio, with no tuning and no check. Several processes can share it."""

import logging

from crossdiar.adaptation.report import ADAPTED, Report
from crossdiar.adaptation.request import Request
from crossdiar.config import Config
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.model_files import WEIGHTS
from crossdiar.data.layouts import open_folder
from crossdiar.models.choice import Model
from crossdiar.models.schema import Provenance
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.pipeline.label_checks import label_faults, name_faults
from crossdiar.simulation.plans import is_plan
from crossdiar.training.processes import join_processes
from crossdiar.training.runs import Run, adapt_segmenter

log = logging.getLogger(__name__)


def train_on_everything(request: Request, model: Model, config: Config, method: str) -> Report:
    """`method` is dann or finetune. DANN uses whichever labels there are, unless it is told not to."""
    if request.teacher or request.max_minutes or request.num_speakers or request.domain:
        raise CrossdiarError(f"--no-tuning with {method} takes no teacher, time limit, count or domain")
    if model.config.domains:
        raise CrossdiarError(f"{model.folder}: has domains, which training its segmenter would undo; add adapters")
    source = request.source if method == "dann" else None
    report = Report(
        "", adapted=True, kept=ADAPTED, reason=f"it was only trained by {method}, with no tuning and no check"
    )
    with join_processes(config.compute.device) as processes, Run.to_adapt(model, config, request.out, processes) as run:
        faults = _label_faults(request, model, processes.device.type)
        report.warnings = name_faults(request.target, faults)
        corpus = run.open(request.target, "target", request.use_labels, faults)
        if method == "finetune" and not corpus.has_labels:
            cause = "; ".join(report.warnings) or f"{request.target}: has no labels"
            raise CrossdiarError(f"{cause}, and fine-tuning needs some")
        log.info("adapting by %s, %s target labels", method, "with" if corpus.has_labels else "without")
        used_labels = corpus.has_labels or model.config.provenance.target_labels
        notes = {"provenance": Provenance(method=method, target_labels=used_labels), "adaptation": config.adaptation}
        model = model._replace(config=model.config.model_copy(update=notes))
        inputs = [*([model.folder / WEIGHTS] if model.folder else []), request.target, *([source] if source else [])]
        adapt_segmenter(
            run, model, [corpus], source, dev=request.dev, depends_on=inputs, variant=(method, corpus.has_labels)
        )
    return report


def _label_faults(request: Request, model: Model, device: str) -> dict[str, str]:
    if not request.use_labels or is_plan(request.target):
        return {}
    folder, diarizer = open_folder(request.target), Diarizer(model, device)
    return label_faults(folder, diarizer, diarizer.segment_folder(folder, sorted(folder.labelled_regions())))
