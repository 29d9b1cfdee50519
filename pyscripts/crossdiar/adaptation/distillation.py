"""Teach a small embedding from a large one: two chunks of the target are to be as alike for it as for the teacher.

Only the cosines between chunks are learnt, so the two embeddings need have neither their size nor their axes in common.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from crossdiar.adaptation.degrading import DegradedAudio
from crossdiar.adaptation.diarizing import CachedDiarizer
from crossdiar.adaptation.excerpts import Excerpt
from crossdiar.config import Config, TrainingConfig
from crossdiar.models.speaker_folder import SpeakerModel, load_speaker_model
from crossdiar.models.storage import save_model
from crossdiar.pipeline.chunks import CHUNK_SECONDS
from crossdiar.simulation.rendering import DryAudio, mix
from crossdiar.training.loop import Trainer
from crossdiar.training.objective import Objective, Sums
from crossdiar.training.processes import join_processes

LEAST_CLEAN, LEAST_ALONE_SECONDS, FEWEST_CHUNKS = 0.8, 1.1, 40
EXCERPTS_IN_A_BATCH = 3  # few, since only speakers of one recording have to be told apart
# The rate is low because a target has few speakers, and the embedding must still serve for others.
SCHEDULE = TrainingConfig(
    epochs=1, batch_size=48, learning_rate=0.0001, schedule="linear", warmup_steps=10, average_last=1
)


class TeachersChunks(NamedTuple):
    """Those in which one speaker talks alone. Each field has a row for each."""

    excerpt: np.ndarray  # its number
    start: np.ndarray  # in seconds
    embeddings: np.ndarray


class _Part(NamedTuple):
    inputs: DryAudio
    labels: Tensor  # the teacher's embeddings, (chunks, dim)
    weights: Tensor  # ones, by which the loop counts the chunks


def teachers_chunks(teacher: CachedDiarizer, excerpts: Sequence[Excerpt]) -> TeachersChunks | None:
    """None if there are too few to learn from."""
    found, extractor = [], teacher.diarizer.stages.extractor
    for number, own in enumerate(teacher.segment(excerpts).values()):
        if extractor and (chunks := own.chunks) and len(own.embeddings):
            clean = (chunks.clean > LEAST_CLEAN) & (chunks.alone > LEAST_ALONE_SECONDS)
            starts = own.chunk_middles - CHUNK_SECONDS / 2
            found.append((np.full(clean.sum(), number), starts[clean], extractor.transform(own.embeddings)[clean]))
    if sum(len(numbers) for numbers, _, _ in found) < FEWEST_CHUNKS:
        return None
    return TeachersChunks(*map(np.concatenate, zip(*found, strict=True)))


def distil(start: Path, chunks: TeachersChunks, audio: DegradedAudio, config: Config, out: Path) -> None:
    """Save the speaker model `start`, trained on degraded `audio`, which has a clip for each excerpt."""
    model, steps = load_speaker_model(start), config.target_audio.distillation_steps
    schedule = SCHEDULE.model_copy(update={"steps_per_epoch": steps, "seed": config.adaptation.seed})
    with join_processes(config.compute.device) as processes:
        trainer = Trainer(_Objective(model), _Batches(chunks, audio, schedule), schedule, config.compute, processes)
        trainer.run(out.with_suffix(".safetensors"), out.with_suffix(".jsonl"))
    save_model(out, model, model.config.model_copy(update={"threshold": None}))


class _Batches:
    steps_per_pass, domain_chance = 1, None

    def __init__(self, chunks: TeachersChunks, audio: DegradedAudio, schedule: TrainingConfig) -> None:
        self.chunks, self.audio, self.schedule = chunks, audio, schedule

    def __getitem__(self, step: int) -> list[_Part]:
        rng, (excerpt, start, embeddings) = np.random.default_rng([self.schedule.seed, step]), self.chunks
        size, rate = self.schedule.batch_size // EXCERPTS_IN_A_BATCH, self.audio.rate
        rows = np.concatenate(
            [rng.choice(np.flatnonzero(excerpt == own), size) for own in rng.choice(excerpt, EXCERPTS_IN_A_BATCH)]
        )
        firsts = (start[rows] * rate).astype(int) + rng.integers(rate // 10, size=len(rows))  # moved, for a new noise
        stretches = list(zip(excerpt[rows].tolist(), firsts.tolist(), strict=True))
        inputs = self.audio.gather(stretches, round(CHUNK_SECONDS * rate))
        return [_Part(inputs, torch.from_numpy(embeddings[rows]), torch.ones(len(rows)))]


class _Objective(Objective):
    def __init__(self, model: SpeakerModel) -> None:
        super().__init__(model.config.features)
        self.model = model
        if model.classifier:
            model.classifier.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        """Batch norm keeps its statistics, as a batch has only a few speakers."""
        return super().train(False)

    def hidden_matrices(self) -> list[Tensor]:
        return []

    def forward(self, part: _Part) -> Sums:
        features = self.fbank(mix(part.inputs, self.device))
        with self.autocast():
            embeddings = self.model.network.whitenings(self.model.embed_chunks(features))
        ours, teachers = F.normalize(embeddings.float()), self.here(part.labels)
        nothing = torch.zeros((), device=self.device)
        return Sums((ours @ ours.T - teachers @ teachers.T).square().mean(1).sum(), nothing, nothing)
