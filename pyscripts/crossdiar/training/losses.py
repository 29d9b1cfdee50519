"""Permutation-invariant losses: binary cross-entropy for an EEND, and cross-entropy over sets of speakers."""

import itertools
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from crossdiar.models.eend import ABSENT

MOST_SPEAKERS_ENUMERATED = 5


def permutation_invariant_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """Summed over chunks and weighted frames, and averaged over speakers, under each chunk's best speaker order.

    The cross-entropy of logit z and label y is softplus(z) - z * y. Only the second term depends on the order, so
    one product gives it for every pair of an output and a speaker.
    """
    logits, weights = logits.float(), weights[:, :, None]
    agreement = (logits * weights).mT @ labels
    best = agreement.gather(2, _best_order(agreement.detach())[:, :, None])
    return ((F.softplus(logits) * weights).sum() - best.sum()) / labels.shape[2]


def attractor_loss(logits: Tensor, existence: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """EEND-EDA's. A chunk's speakers go to its first attractors, which are to exist, and the next one is not to."""
    counts = (labels * weights[:, :, None]).any(1).sum(1, keepdim=True)
    places = torch.arange(existence.shape[1], device=existence.device)
    used = logits.masked_fill((places[:-1] >= counts)[:, None], ABSENT)
    errors = F.binary_cross_entropy_with_logits(existence, (places < counts).float(), reduction="none")
    counting = (errors * (places <= counts) / (counts + 1)).sum(1) @ weights.sum(1)
    return permutation_invariant_loss(used, labels, weights * labels.shape[2] / counts.clamp_min(1)) + counting


def powerset_loss(classes: Tensor, sets: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """Summed over chunks and weighted frames, under each chunk's best speaker order (Plaquet and Bredin 2023).

    `classes` are log-probabilities, (chunks, frames, classes), and `sets` says who talks in each, (classes, speakers).
    A frame whose speakers are no class, as when too many talk at once, does not count.
    """
    reordered = (labels > 0.5)[:, :, _orders(labels.shape[2], labels.device)]  # (chunks, frames, orders, speakers)
    is_class = (reordered[:, :, :, None] == sets.bool()).all(4).float()
    return -torch.einsum("bfoc,bfc,bf->bo", is_class, classes, weights).amax(1).sum()


def _best_order(agreement: Tensor) -> Tensor:
    """For each chunk, the speaker that each output is matched with."""
    speakers = agreement.shape[1]
    if speakers <= MOST_SPEAKERS_ENUMERATED:
        orders = _orders(speakers, agreement.device)
        return orders[agreement[:, torch.arange(speakers, device=agreement.device), orders].sum(2).argmax(1)]
    from scipy.optimize import linear_sum_assignment

    matches = [linear_sum_assignment(scores, maximize=True)[1].tolist() for scores in agreement.nan_to_num().cpu()]
    return torch.tensor(matches, device=agreement.device)


@cache
def _orders(speakers: int, device: torch.device) -> Tensor:
    return torch.tensor(list(itertools.permutations(range(speakers))), device=device)
