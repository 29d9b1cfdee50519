"""How far apart an encoder keeps two domains, as judged by a new classifier that it was not trained against."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from crossdiar.config import FeatureConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import all_or_none, write_text
from crossdiar.core.private import private_folder
from crossdiar.models.eend import OUTPUTS_PER_SECOND, Eend
from crossdiar.models.folder import load_model
from crossdiar.training.batches import SOURCE, Stream, make_part
from crossdiar.training.corpora import Corpus, open_corpus
from crossdiar.training.objective import DiarizationObjective

CHUNK_SECONDS, MOST_CHUNKS, FOLDS, RIDGE = 4, 400, 4, 0.1
DOMAINS = ("source", "target")

ByDomain = Sequence[np.ndarray]


def probe(models: Mapping[str, Path], source: Path, target: Path, out: Path) -> dict[str, dict[str, float]]:
    """Write, and return, each model's accuracies. Draw the chunks' means too."""
    from crossdiar.scoring.pictures import draw_clouds

    right, clouds = {}, {}
    for name, model in models.items():
        network, saved = load_model(model)
        with private_folder(source) as first, private_folder(target) as second:
            corpora = (
                open_corpus(path, saved.features, own, False) for path, own in ((source, first), (target, second))
            )
            frames, folds = encode_domains(network, saved.features, corpora)
        right[name] = accuracies(frames, folds)
        title = f"{name}: a new classifier is {right[name]['chunk']:.0f}% right"
        clouds[title] = dict(zip(DOMAINS, _main_plane([own.mean(1) for own in frames]), strict=True))
    with all_or_none():
        draw_clouds(out / "encoder.png", clouds)
        write_text(out / "probe.json", json.dumps(right, indent=2) + "\n")
    return right


@torch.inference_mode()
def encode_domains(network: Eend, features: FeatureConfig, corpora: Iterable[Corpus]) -> tuple[ByDomain, ByDomain]:
    """Frames, (chunks, frames, size), and each chunk's fold. A recording lies in one, or it would be recognised."""
    objective, frames, folds = DiarizationObjective(network, features), [], []
    for corpus in corpora:
        stream = Stream(corpus, SOURCE, 1, CHUNK_SECONDS * OUTPUTS_PER_SECOND, 0)
        chunks = [chunk for chunk in stream.spread(MOST_CHUNKS) if chunk.frames == stream.chunk_frames]
        recordings = np.unique([chunk.recording for chunk in chunks], return_inverse=True)[1]
        if recordings.max() < 1:
            raise CrossdiarError(
                f"{corpus.path}: a probe needs two recordings of {CHUNK_SECONDS} s, to learn and to test on"
            )
        frames.append(objective.encode(make_part(stream, chunks, 1))[0].numpy())
        folds.append(recordings % FOLDS)
    return frames, folds


def accuracies(frames: ByDomain, folds: ByDomain) -> dict[str, float]:
    """From a chunk's mean, and from a single frame."""
    means, singles = [own.mean(1) for own in frames], [own[:, own.shape[1] // 2] for own in frames]
    return {"chunk": held_out_accuracy(means, folds), "frame": held_out_accuracy(singles, folds)}


def held_out_accuracy(domains: ByDomain, folds: ByDomain) -> float:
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


def _main_plane(domains: ByDomain) -> list[np.ndarray]:
    points = np.concatenate(domains)
    axes = np.linalg.svd(points - points.mean(0), full_matrices=False)[2][:2]
    return [(own - points.mean(0)) @ axes.T for own in domains]
