"""Which of a model's domains a recording is from.

A domain is added without any audio of the others, so no classifier can be trained. Each has a signature in its place:
how the spectrum of its quiet and of its loud moments varies from minute to minute.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from crossdiar.config import FeatureConfig
from crossdiar.data.audio import read_audio
from crossdiar.data.fbank import Fbank
from crossdiar.models.frames import FEATURE_FLOOR
from crossdiar.models.schema import Signature
from crossdiar.pipeline.windows import features_of

OPENING_SECONDS = 60  # by which a recording is judged
BANDS, QUANTILES, LEAST_SPREAD = 16, (0.1, 0.5, 0.9), 0.2
REACH = 1.5  # times the distance within which nineteen of the domain's own twenty minutes lie


def signature_of(files: Sequence[Path], features: FeatureConfig) -> Signature:
    fbank = Fbank(features)
    recordings = (fbank.of_recording(read_audio(file, features.sample_rate)[0]) for file in files)
    minutes = (np.array_split(each, max(len(each) // (OPENING_SECONDS * fbank.frame_rate), 1)) for each in recordings)
    profiles = np.stack([_profile(minute) for own in minutes for minute in own])
    mean, spread = profiles.mean(0), profiles.std(0) + LEAST_SPREAD
    limit = REACH * max(np.quantile(np.square((profiles - mean) / spread).mean(1), 0.95), 1)
    return Signature(mean=mean.round(3).tolist(), spread=spread.round(3).tolist(), limit=round(limit, 3))


def choose_domain(
    signatures: Mapping[str, Signature], signal: Iterator[np.ndarray], rate: int, features: FeatureConfig
) -> tuple[str | None, Iterator[np.ndarray]]:
    """Judge a recording by its opening, and hand back the whole signal: samples, or stored Fbank."""
    opening = list[np.ndarray]()
    while signatures and sum(map(len, opening)) < OPENING_SECONDS * rate and (part := next(signal, None)) is not None:
        opening.append(part)
    if not sum(map(len, opening)):
        return None, signal
    start = features_of(np.concatenate(opening)[: OPENING_SECONDS * rate], rate, Fbank(features))
    return likeliest_domain(signatures, start), chain(opening, signal)


def likeliest_domain(signatures: Mapping[str, Signature], opening: np.ndarray) -> str | None:
    """None where the recording is like no domain's."""
    profile, costs = _profile(opening), {}
    for name, own in signatures.items():
        if (distance := np.square((profile - own.mean) / own.spread).mean()) <= own.limit:
            costs[name] = distance / 2 + np.log(own.spread).mean()
    return min(costs, key=costs.__getitem__, default=None)


def _profile(features: np.ndarray) -> np.ndarray:
    """(frames, bins) -> the level of each band at each quantile, (quantiles x bands,)."""
    floored, edges = features.clip(min=FEATURE_FLOOR), np.linspace(0, features.shape[1], BANDS + 1)
    bands = [floored[:, math.floor(low) : math.ceil(high)].mean(1, float) for low, high in pairwise(edges)]
    levels = np.quantile(bands, QUANTILES, axis=1)
    return (levels - levels[-1].mean()).ravel()
