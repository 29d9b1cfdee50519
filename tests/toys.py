"""A corpus and a model so small that training takes a moment. Each speaker is a hum at a pitch of their own."""

import numpy as np
import torch

from crossdiar.config import load_config
from crossdiar.core.turns import Turn
from crossdiar.data.audio import write_audio
from crossdiar.data.rttm import write_rttm
from crossdiar.models.folder import PipelineConfig, make_eend
from support import SEED

RATE = 8000
TINY_YAML = """
model: {channels: 4, width: 16, blocks: 2, heads: 2, feed_forward: 32, kernel: 5, dropout: 0.1}
source: {speeds: [1.0]}
mixtures: {train: 24, dev: 3, test: 3, target: 4}
simulation: {seed: SEED, utterances: [2, 3], min_utterance_seconds: 0.5, mean_silence: 1}
target_simulation:
  {seed: SEED, utterances: [2, 3], min_utterance_seconds: 0.5, mean_silence: 1, channel: {band: [300, 3000]}}
training: {seed: SEED, epochs: 3, steps_per_epoch: 4, batch_size: 4, chunk_seconds: 4, warmup_steps: 2, average_last: 2}
adaptation:
  {seed: SEED, epochs: 3, steps_per_epoch: 3, batch_size: 4, chunk_seconds: 4, warmup_steps: 2, average_last: 2}
compute: {device: cpu, precision: float32}
""".replace("SEED", str(SEED))
# The classifier's crops are as long as the recordings that it labels: in short ones every frame sees the padding.
# Its loss is soon 0, where Adam slows down, while Muon's steps keep their size and wander.
SPEAKER_YAML = """
source: {speeds: [1.0]}
verification:
  model: {backbone: tdnn, channels: 16, embedding_size: 8}
  training: {seed: SEED, epochs: 2, steps_per_epoch: 15, batch_size: 16, chunk_seconds: 0.5, learning_rate: 0.02,
    warmup_steps: 2}
  classifier: {channels: 32, embedding_size: 8}
  classifier_training: {seed: SEED, steps_per_epoch: 60, batch_size: 16, chunk_seconds: 2, warmup_steps: 2,
    optimizer: adam}
  adapter_training:
    {seed: SEED, epochs: 1, steps_per_epoch: 4, batch_size: 8, chunk_seconds: 0.5, warmup_steps: 1}
  domains: {seed: SEED, devices: 3, utterance_seconds: 1, utterances_per_session: 2, labelled_share: 0.8}
compute: {device: cpu, precision: float32}
""".replace("SEED", str(SEED))


def hum(hertz, seconds):
    times = np.arange(round(seconds * RATE)) / RATE
    harmonics = sum(np.sin(2 * np.pi * hertz * k * times) / k for k in range(1, int(3500 / hertz)))
    return (0.1 * harmonics * (1 + 0.3 * np.sin(2 * np.pi * 4 * times))).astype(np.float32)


def write_speakers(path, count=6):
    rng = np.random.default_rng([count, SEED])
    for speaker in range(count):
        pieces = [np.pad(hum(100 + 45 * speaker, rng.uniform(0.8, 2)), RATE // 4) for _ in range(5)]
        samples = np.concatenate(pieces)
        write_audio(path / f"s{speaker}" / f"s{speaker}.wav", samples + rng.normal(0, 1e-4, len(samples)), RATE)
    return path


def write_calls(path, count=4, labelled=True, seed=0):
    """Two speakers by turns, with a pause between."""
    rng, turns = np.random.default_rng([seed, SEED]), {}
    for call in (f"call{seed}{number}" for number in range(count)):
        pitches, pieces, turns[call] = rng.choice([110, 170, 250, 330], 2, replace=False), [], []
        for turn in range(4):
            start, seconds = sum(map(len, pieces)) / RATE, round(rng.uniform(1, 2), 2)
            turns[call].append(Turn(start, start + seconds, "AB"[turn % 2]))
            pieces.append(np.pad(hum(pitches[turn % 2], seconds), (0, RATE // 2)))
        samples = np.concatenate(pieces)
        write_audio(path / f"{call}.wav", samples + rng.normal(0, 0.003, len(samples)), RATE)
    if labelled:
        write_rttm(path / "ref.rttm", turns)
    return path


def untrained(*settings):
    config = load_config([], ["model={channels: 4, width: 16, blocks: 2, heads: 2, feed_forward: 32}", *settings])
    torch.manual_seed(SEED)
    saved = PipelineConfig(**config.model_dump(include={"features", "model", "decoding", "adaptation"}))
    return make_eend(config.model, config.features.num_bins).eval(), saved
