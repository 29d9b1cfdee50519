"""Pre-training, fine-tuning and DANN: each sets up its streams and its objective, runs the loop and saves a model."""

import logging
import math
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import torch

from crossdiar.config import AdaptationConfig, ComputeConfig, Config, Section, TrainingConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.private import private_folder
from crossdiar.data.prepare import refuse_to_overwrite
from crossdiar.fingerprints import digest, fingerprint
from crossdiar.models.eend import OUTPUTS_PER_SECOND, Eend
from crossdiar.models.folder import PipelineConfig, Provenance, embedding_of, load_model, make_eend, save_with_embedding
from crossdiar.models.storage import WEIGHTS
from crossdiar.models.subsampling import SUBSAMPLING
from crossdiar.training.batches import SOURCE, TARGET, Batches, Stream
from crossdiar.training.corpora import Corpus, open_corpus
from crossdiar.training.loop import Trainer
from crossdiar.training.objective import DiarizationObjective
from crossdiar.training.processes import Processes, join_processes
from crossdiar.training.saving import train_and_save

NEW_OUTPUT_LOG_ODDS = -3
# Audio in one forward pass. On a CPU, little enough to stay in the cache; on a GPU, the paper's whole batch.
PASS_SECONDS = {"cpu": 400, "cuda": 3200}

log = logging.getLogger(__name__)


def pretrain(config: Config, source: Path, out: Path, dev: Path | None = None, start: Path | None = None) -> None:
    """Train a model on mixture plans, or on any labelled data folder: a new one, or from the weights of `start`."""
    refuse_to_overwrite(out, source, dev, start)
    settings = config.training
    with join_processes(config.compute.device) as processes, Run(config, settings, out, processes) as run:
        frames = round(settings.chunk_seconds * OUTPUTS_PER_SECOND)
        stream = Stream(run.open_labelled(source, "source"), SOURCE, settings.batch_size, frames, settings.seed)
        torch.manual_seed(settings.seed)
        objective = DiarizationObjective(make_eend(config.model, config.features.num_bins), config.features)
        saved = PipelineConfig(**config.model_dump(include={"features", "model", "decoding", "adaptation"}))
        if start:
            _take_weights(objective.network, saved, start)
        run.train(objective, [stream], dev, saved, depends_on=[source, *([start / WEIGHTS] if start else [])])


@torch.no_grad()
def _take_weights(network: Eend, saved: PipelineConfig, start: Path) -> None:
    """Outputs for more speakers than `start` has begin nearly silent."""
    old, old_saved = load_model(start)
    alike = old.config.model_copy(update=network.config.model_dump(include={"num_speakers", "dropout"}))
    if (alike, old_saved.features) != (saved.model, saved.features):
        raise CrossdiarError(f"{start}: its features or sizes are not the config's; only num_speakers may differ")
    shared = min(len(old.head.bias), len(network.head.bias))
    network.head.bias.fill_(NEW_OUTPUT_LOG_ODDS)
    network.head.weight[:shared], network.head.bias[:shared] = old.head.weight[:shared], old.head.bias[:shared]
    old.head = network.head
    network.load_state_dict(old.state_dict())


def adapt(
    config: Config,
    model: Path,
    target: Path,
    out: Path,
    source: Path | None = None,
    dev: Path | None = None,
    method: str = "dann",
    use_labels: bool = True,
) -> None:
    """Train the EEND with `config.adaptation`. DANN uses whichever target labels there are, unless told not to."""
    refuse_to_overwrite(out, model, target, source, dev)
    if method == "dann" and not source:
        raise CrossdiarError("DANN trains on both domains: give the pre-training mixtures with --source")
    if method == "finetune" and not use_labels:
        raise CrossdiarError("fine-tuning needs target labels; DANN works without")
    network, saved = load_model(model)
    if saved.domains:
        raise CrossdiarError(f"{model}: has domains, which training its EEND would undo; leave out --no-tuning")
    config, settings = config.model_copy(update={"features": saved.features}), config.adaptation
    with join_processes(config.compute.device) as processes, Run(config, settings, out, processes) as run:
        corpus = run.open(target, "target", use_labels) if method == "dann" else run.open_labelled(target, "target")
        frames = shared_chunk_frames(corpus, settings.chunk_seconds)
        if method == "dann" and source:
            from_target = target_chunks(settings)
            streams = [
                Stream(
                    run.open_labelled(source, "source"),
                    SOURCE,
                    settings.batch_size - from_target,
                    frames,
                    settings.seed,
                ),
                Stream(corpus, TARGET, from_target, frames, settings.seed),
            ]
        else:
            source, streams = None, [Stream(corpus, TARGET, settings.batch_size, frames, settings.seed)]
        log.info("adapting by %s, %s target labels", method, "with" if corpus.has_labels else "without")
        torch.manual_seed(settings.seed)
        objective = DiarizationObjective(network, saved.features, settings if method == "dann" else None)
        provenance = Provenance(method=method, target_labels=corpus.has_labels or saved.provenance.target_labels)
        saved = saved.model_copy(update={"provenance": provenance, "adaptation": settings})
        depends_on = [model / WEIGHTS, target, *([source] if source else [])]
        run.train(objective, streams, dev, saved, depends_on, (method, corpus.has_labels), embedding_of(model, saved))


def target_chunks(settings: AdaptationConfig) -> int:
    """Of each of DANN's batches."""
    return min(max(round(settings.target_share * settings.batch_size), 1), settings.batch_size - 1)


def shared_chunk_frames(target: Corpus, chunk_seconds: float) -> int:
    """No longer than a typical target recording, or the domain head would tell the domains apart by length."""
    lengths = np.sort(target.fbank_frames)
    typical = lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 4)]  # three quarters of the audio fills it
    return max(min(round(chunk_seconds * OUTPUTS_PER_SECOND), int(typical) // SUBSAMPLING), 1)


def make_batches(
    objective: DiarizationObjective,
    streams: Sequence[Stream],
    settings: TrainingConfig,
    compute: ComputeConfig,
    processes: Processes,
) -> Batches:
    pass_frames = (compute.pass_seconds or PASS_SECONDS[processes.device.type]) * OUTPUTS_PER_SECOND
    return Batches(
        streams,
        objective.network.config.num_speakers,
        objective.fbank.config.num_bins,
        settings.spec_augment,
        max(int(pass_frames / streams[0].chunk_frames), 1),
        processes.rank,
        processes.count,
    )


class Run(ExitStack):
    """Features that `open` has to extract are private, and last until training or the `with` block ends."""

    def __init__(self, config: Config, settings: TrainingConfig, out: Path, processes: Processes) -> None:
        super().__init__()
        self.config, self.settings, self.out, self.processes = config, settings, out, processes

    def open(self, path: Path, role: str, use_labels: bool = True) -> Corpus:
        scratch = self.enter_context(private_folder(self.out / f"{role}.{self.processes.rank}"))
        return open_corpus(path, self.config.features, scratch, use_labels)

    def open_labelled(self, path: Path, role: str) -> Corpus:
        if not (corpus := self.open(path, role)).has_labels:
            raise CrossdiarError(f"{path}: has no labels, and the {role} set needs them; add an RTTM file")
        return corpus

    def train(
        self,
        objective: DiarizationObjective,
        streams: Sequence[Stream],
        dev: Path | None,
        saved: PipelineConfig,
        depends_on: Sequence[Path],
        variant: object = None,
        embedding: Path | None = None,
        deadline: float = math.inf,
    ) -> None:
        # A checkpoint is named after all that shaped it. A changed run then starts afresh, and loses nothing.
        sections: list[Section] = [saved.features, saved.model, self.settings]
        name = digest([[each.model_dump() for each in sections], [fingerprint(path) for path in depends_on], variant])
        dev_stream = Stream(self.open_labelled(dev, "dev"), TARGET, 1, streams[0].chunk_frames, 0) if dev else None
        batches = make_batches(objective, streams, self.settings, self.config.compute, self.processes)
        dev_parts = partial(batches.fixed_parts, dev_stream) if dev_stream else None
        trainer = Trainer(objective, batches, self.settings, self.config.compute, self.processes)
        save = partial(save_with_embedding, network=objective.network, saved=saved, embedding=embedding)
        train_and_save(trainer, self.out, name, save, dev_parts, deadline)
        self.close()
