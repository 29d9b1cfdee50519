"""Hear a recording in short, overlapping windows: who talks when in each, and what the voices are like.

Frames here are the EEND's, of 100 ms. Only the windows in hand are held as features.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from crossdiar.compute import autocast, choose_precision, map_on_cores
from crossdiar.models.eend import Eend
from crossdiar.models.subsampling import SUBSAMPLING
from crossdiar.pipeline.extractors import Extractor
from crossdiar.pipeline.posteriors import has_sound
from crossdiar.scoring.cosine import unit

BATCH_WINDOWS = {"cpu": 8, "cuda": 256}
PIECE_HOP, PIECE_REACH = 5, 12  # a piece is centred on every fifth frame, and fades out this far to each side

Window = tuple[int, Tensor]  # its first frame, and its Fbank features


class Windows(NamedTuple):
    starts: np.ndarray
    posteriors: np.ndarray  # window, frame, the window's own speakers
    voices: np.ndarray  # window, speaker: the embedding of the frames in which they talk alone
    alone: np.ndarray  # window, speaker: how many frames those are
    pieces: np.ndarray  # along the whole recording: the embedding of a second or two, whoever talks in it

    @property
    def frames(self) -> int:
        return int(self.starts[-1]) + self.posteriors.shape[1]


def cut_windows(blocks: Iterable[Tensor], frames: int, hop: int) -> Iterator[Window]:
    """The last window ends with the recording, so that all are of one length. A shorter recording is one window."""
    held, held_from, start, covered = None, 0, 0, 0
    for block in blocks:
        held = block if held is None else torch.cat([held, block])
        while (start + frames - held_from) * SUBSAMPLING <= len(held):
            held, held_from = held[(start - held_from) * SUBSAMPLING :], start
            yield start, held[: frames * SUBSAMPLING]
            covered, start = start + frames, start + hop
    if held is not None and (end := held_from - (-len(held) // SUBSAMPLING)) > covered:
        held = torch.cat([held, held[-1:].expand(-len(held) % SUBSAMPLING, -1)])
        yield max(end - frames, 0), held[-frames * SUBSAMPLING :]


def taper(frames: int) -> np.ndarray:
    """How much each place in a window counts: at its edges the models have heard only one side."""
    return np.minimum(np.arange(frames) + 0.2, np.arange(frames)[::-1] + 0.2).clip(max=frames / 4).astype(np.float32)


def hear_windows(network: Eend, extractor: Extractor, windows: Iterable[tuple[Window, Window]]) -> Windows | None:
    """Each window comes twice: with the EEND's features, and with the embedding's. None if there is no window."""
    windows, size = iter(windows), BATCH_WINDOWS[network.device.type]
    results, pieces = [], list[np.ndarray]()
    batches = iter(lambda: list(islice(windows, size)), [])
    for starts, *result, own_pieces in map_on_cores(partial(_hear_batch, network, extractor), batches, network.device):
        results.append((starts, *result))
        for start, own in zip(starts, own_pieces * taper(own_pieces.shape[1])[:, None], strict=True):
            first = start // PIECE_HOP
            for place, piece in enumerate(own, first):
                pieces[place : place + 1] = [pieces[place] + piece if place < len(pieces) else piece]
    if not results:
        return None
    starts, posteriors, voices, alone = map(np.concatenate, zip(*results, strict=True))
    return Windows(starts, posteriors, voices, alone, unit(np.stack(pieces)))


@torch.inference_mode()
def _hear_batch(network: Eend, extractor: Extractor, batch: list[tuple[Window, Window]]) -> tuple[np.ndarray, ...]:
    """The fields of `Windows`, but with each window's own pieces."""
    starts = np.array([start for (start, _), _ in batch])
    features, voice_features = (torch.stack([pair[side][1] for pair in batch]) for side in (0, 1))
    with autocast(features.device, choose_precision("auto", features.device)):
        logits = network(features)
    posteriors = (logits.float().sigmoid() * has_sound(features)[:, :, None]).cpu()
    speakers, frames = posteriors.shape[2], posteriors.shape[1]
    others = posteriors.sum(2, keepdim=True) - posteriors
    alone = ((posteriors > 0.5) * (1 - others).clamp_min(0)).mT
    centres = torch.arange(0, frames + 1, PIECE_HOP) - torch.from_numpy(starts % PIECE_HOP)[:, None]
    nearness = (1 - (torch.arange(frames) + 0.5 - centres[:, :, None]).abs() / PIECE_REACH).clamp_min(0)
    pieces = nearness * posteriors.sum(2).clamp(1e-3, 1)[:, None]
    embeddings = unit(extractor.of_parts(voice_features, torch.cat([alone, pieces], dim=1)))
    return starts, posteriors.numpy(), embeddings[:, :speakers].copy(), alone.sum(2).numpy(), embeddings[:, speakers:]
