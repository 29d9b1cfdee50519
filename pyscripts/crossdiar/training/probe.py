"""How far apart an encoder keeps two domains, as judged by a new classifier that it was not trained against."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import all_or_none, write_text
from crossdiar.core.private import private_folder
from crossdiar.models.eend import OUTPUTS_PER_SECOND
from crossdiar.models.folder import load_model
from crossdiar.training.batches import Stream, make_part
from crossdiar.training.corpora import open_corpus
from crossdiar.training.objective import DiarizationObjective

CHUNK_SECONDS, MOST_CHUNKS, FOLDS, RIDGE = 4, 400, 4, 0.1
DOMAINS = ("source", "target")


def probe(models: Mapping[str, Path], source: Path, target: Path, out: Path) -> dict[str, dict[str, float]]:
    """Write, and return, each model's accuracies: from a chunk's mean and from a single frame. Draw the means too."""
    from crossdiar.scoring.pictures import draw_clouds

    accuracies, clouds = {}, {}
    for name, model in models.items():
        frames, folds = zip(*(_encoded(model, path) for path in (source, target)), strict=True)
        means = [own.mean(1) for own in frames]
        singles = [own[:, own.shape[1] // 2] for own in frames]
        accuracies[name] = {"chunk": held_out_accuracy(means, folds), "frame": held_out_accuracy(singles, folds)}
        title = f"{name}: a new classifier is {accuracies[name]['chunk']:.0f}% right"
        clouds[title] = dict(zip(DOMAINS, _main_plane(means), strict=True))
    with all_or_none():
        draw_clouds(out / "encoder.png", clouds)
        write_text(out / "probe.json", json.dumps(accuracies, indent=2) + "\n")
    return accuracies


@torch.inference_mode()
def _encoded(model: Path, data: Path) -> tuple[np.ndarray, np.ndarray]:
    """Chunks by frames by features, and each chunk's fold. A recording lies in one fold, or it would be recognised."""
    network, saved = load_model(model)
    objective, frames = DiarizationObjective(network, saved.features), CHUNK_SECONDS * OUTPUTS_PER_SECOND
    with private_folder(data) as scratch:
        stream = Stream(open_corpus(data, saved.features, scratch, use_labels=False), 0, 1, frames, 0)
        numbers = np.unique(np.linspace(0, len(stream) - 1, MOST_CHUNKS).astype(int)).tolist()
        chunks = [chunk for chunk in map(stream.chunk, numbers) if chunk.frames == stream.chunk_frames]
        recordings = np.unique([chunk.recording for chunk in chunks], return_inverse=True)[1]
        if recordings.max() < 1:
            raise CrossdiarError(f"{data}: a probe needs two recordings of {CHUNK_SECONDS} s, to learn and to test on")
        return objective.encode(make_part(stream, chunks, 1))[0].numpy(), recordings % FOLDS


def held_out_accuracy(domains: list[np.ndarray], folds: tuple[np.ndarray, ...]) -> float:
    """Of Fisher's linear discriminant, in percent. The two domains count alike, so chance is 50."""
    right = np.zeros(2)
    for fold in range(FOLDS):
        known = [own[its != fold].astype(float) for own, its in zip(domains, folds, strict=True)]
        centres, spread = [own.mean(0) for own in known], sum(np.cov(own.T, bias=True) for own in known)
        ridge = RIDGE * np.trace(spread) / len(centres[0]) + 1e-9
        direction = np.linalg.solve(spread + ridge * np.eye(len(centres[0])), centres[1] - centres[0])
        for domain, (own, its) in enumerate(zip(domains, folds, strict=True)):
            right[domain] += (((own[its == fold] - sum(centres) / 2) @ direction > 0) == domain).sum() / len(own)
    return float(100 * right.mean())


def _main_plane(domains: list[np.ndarray]) -> list[np.ndarray]:
    points = np.concatenate(domains)
    axes = np.linalg.svd(points - points.mean(0), full_matrices=False)[2][:2]
    return [(own - points.mean(0)) @ axes.T for own in domains]
