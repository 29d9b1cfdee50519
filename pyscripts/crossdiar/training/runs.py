"""Pre-training, fine-tuning and DANN: each sets up its streams and its objective, runs the loop and saves a model."""

import math
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from crossdiar.config import AdaptationConfig, ComputeConfig, Config, Section, TrainingConfig
from crossdiar.config.verification import AdapterConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.private import private_folder
from crossdiar.data.prepare import refuse_to_overwrite
from crossdiar.fingerprints import digest, fingerprint
from crossdiar.models.choice import Model
from crossdiar.models.eend import OUTPUTS_PER_SECOND, Eend
from crossdiar.models.folder import PipelineConfig, load_model, make_eend, save_with_embedding
from crossdiar.models.storage import WEIGHTS
from crossdiar.models.subsampling import SUBSAMPLING
from crossdiar.training.batches import SOURCE, TARGET, Batches, Stream
from crossdiar.training.corpora import Corpus, open_corpus
from crossdiar.training.loop import Trainer
from crossdiar.training.objective import DiarizationObjective, PowersetObjective, SegmenterObjective
from crossdiar.training.processes import Processes, join_processes
from crossdiar.training.saving import train_and_save

NEW_OUTPUT_LOG_ODDS = -3
# Audio in one forward pass. On a CPU, little enough to stay in the cache; on a GPU, the paper's whole batch.
PASS_SECONDS = {"cpu": 400, "cuda": 3200}


def pretrain(config: Config, source: Path, out: Path, dev: Path | None = None, start: Path | None = None) -> None:
    """Train a model on mixture plans, or on any labelled data folder: a new one, or from the weights of `start`."""
    refuse_to_overwrite(out, source, dev, start)
    settings = config.training
    with join_processes(config.compute.device) as processes, Run(config, out, processes) as run:
        frames = round(settings.chunk_seconds * OUTPUTS_PER_SECOND)
        stream = Stream(run.open_labelled(source, "source"), SOURCE, settings.batch_size, frames, settings.seed)
        torch.manual_seed(settings.seed)
        objective = DiarizationObjective(make_eend(config.model, config.features.num_bins), config.features)
        saved = PipelineConfig(**config.model_dump(include={"features", "model", "decoding", "adaptation"}))
        if start:
            _take_weights(objective.network, saved, start)
        run.train(objective, [stream], settings, saved, dev, [source, *([start / WEIGHTS] if start else [])])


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
    network.load_state_dict(old.state_dict() | network.head.state_dict(prefix="head."))


def adapt_segmenter(
    run: Run,
    model: Model,
    targets: Sequence[Corpus],
    source: Path | None = None,
    *,
    with_adapters: bool = False,
    dev: Path | None = None,
    depends_on: Sequence[Path] = (),
    variant: object = None,
    deadline: float = math.inf,
) -> Model:
    """Train a model's segmenter by `adaptation`, in place, and save it. The `targets` share each batch equally.

    With a `source` it is DANN. `with_adapters` adds a domain's adapters, and trains only those. A checkpoint is taken
    up only if the files that it `depends_on` and the `variant`, which is whatever else shapes the run, are the same.
    """
    (network, saved, embedding, _), settings, options = model, run.config.adaptation, run.config.target_audio
    streams = adaptation_streams(targets, run.open_labelled(source, "source") if source else None, settings)
    if source:
        settings = settings.model_copy(update={"learning_rate": settings.learning_rate * settings.dann_rate_factor})
    torch.manual_seed(settings.seed)
    if with_adapters:
        adapters = AdapterConfig(block="channel", embedding=False, bottleneck=options.adapter_bottleneck)
        network.requires_grad_(False).add_adapters(adapters)
        saved = saved.model_copy(update={"adapters": adapters})
    kind: type[SegmenterObjective[Any]] = DiarizationObjective if isinstance(network, Eend) else PowersetObjective
    objective = kind(network, saved.features, settings if source else None, options.adapter_rate_factor)
    run.train(objective, streams, settings, saved, dev, depends_on, variant, embedding, deadline)
    return model._replace(network=network.eval(), config=saved)


def adaptation_streams(targets: Sequence[Corpus], source: Corpus | None, settings: AdaptationConfig) -> list[Stream]:
    """The source's stream, if there is a source, and then the targets', which share their part of a batch equally."""
    frames = shared_chunk_frames(targets[-1], settings.chunk_seconds)
    for_source, for_target = chunks_by_domain(settings) if source else (0, settings.batch_size)
    streams = [Stream(source, SOURCE, for_source, frames, settings.seed)] if source else []
    for number, corpus in enumerate(targets):
        streams.append(Stream(corpus, TARGET, max((for_target + number) // len(targets), 1), frames, settings.seed))
    return streams


def chunks_by_domain(settings: AdaptationConfig) -> tuple[int, int]:
    """The source's and the target's, in each of DANN's batches."""
    size, share = settings.batch_size, settings.target_share
    if settings.equal_exposure:
        return max(round(size * (1 - share) / share), 1), size
    for_target = min(max(round(share * size), 1), size - 1)
    return size - for_target, for_target


def shared_chunk_frames(target: Corpus, chunk_seconds: float) -> int:
    """No longer than a typical target recording, or the domain head would tell the domains apart by length."""
    lengths = np.sort(target.fbank_frames)
    typical = lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 4)]  # three quarters of the audio fills it
    return max(min(round(chunk_seconds * OUTPUTS_PER_SECOND), int(typical) // SUBSAMPLING), 1)


def make_batches(
    objective: SegmenterObjective[Any],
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
        objective.network.frame_rate,
    )


class Run(ExitStack):
    """Features that `open` has to extract are private, and last until training or the `with` block ends."""

    def __init__(self, config: Config, out: Path, processes: Processes, as_samples: bool = False) -> None:
        super().__init__()
        self.config, self.out, self.processes = config, out, processes
        self.as_samples = as_samples  # for a network that takes no features

    @classmethod
    def to_adapt(cls, model: Model, config: Config, out: Path, processes: Processes) -> Self:
        config = config.model_copy(update={"features": model.config.features})
        return cls(config, out, processes, as_samples=not isinstance(model.network, Eend))

    def open(self, path: Path, role: str, use_labels: bool = True, unlabelled: Collection[str] = ()) -> Corpus:
        scratch = self.enter_context(private_folder(self.out / f"{role}.{self.processes.rank}"))
        features = self.config.features
        return open_corpus(path, features, scratch, use_labels, as_samples=self.as_samples, unlabelled=unlabelled)

    def open_labelled(self, path: Path, role: str) -> Corpus:
        if not (corpus := self.open(path, role)).has_labels:
            raise CrossdiarError(f"{path}: has no labels, and the {role} set needs them; add an RTTM file")
        return corpus

    def train(
        self,
        objective: SegmenterObjective[Any],
        streams: Sequence[Stream],
        settings: TrainingConfig,
        saved: PipelineConfig,
        dev: Path | None,
        depends_on: Sequence[Path],
        variant: object = None,
        embedding: Path | None = None,
        deadline: float = math.inf,
    ) -> None:
        # A checkpoint is named after all that shaped it. A changed run then starts afresh, and loses nothing.
        sections: list[Section] = [saved.features, saved.model, settings]
        name = digest([[each.model_dump() for each in sections], [fingerprint(path) for path in depends_on], variant])
        dev_stream = Stream(self.open_labelled(dev, "dev"), TARGET, 1, streams[0].chunk_frames, 0) if dev else None
        batches = make_batches(objective, streams, settings, self.config.compute, self.processes)
        dev_parts = partial(batches.fixed_parts, dev_stream) if dev_stream else None
        trainer = Trainer(objective, batches, settings, self.config.compute, self.processes)
        save = partial(save_with_embedding, network=objective.network, saved=saved, embedding=embedding)
        train_and_save(trainer, self.out, name, save, dev_parts, deadline)
        self.close()
