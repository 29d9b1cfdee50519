"""Optimisers and learning-rate schedules."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor

from crossdiar.config import TrainingConfig

ADAM_BETAS, ADAM_EPSILON = (0.9, 0.98), 1e-9  # those that go with the Noam schedule


def learning_rate(config: TrainingConfig, step: int, steps_per_epoch: int) -> float:
    """The rate of a step, counted from 0. Every schedule first rises to `learning_rate` over `warmup_steps`."""
    if step < config.warmup_steps:
        factor = (step + 1) / config.warmup_steps
    elif config.schedule == "noam":
        factor = (config.warmup_steps / (step + 1)) ** 0.5
    elif config.schedule == "linear":
        steps = config.epochs * steps_per_epoch
        factor = (steps - step) / (steps - config.warmup_steps)
    else:
        factor = 0.1 ** bisect.bisect_right(sorted(config.milestones), step // steps_per_epoch)
    return config.learning_rate * factor


class Muon(torch.optim.Optimizer):
    """Momentum, with each matrix's update made orthogonal (Jordan et al. 2024) and scaled to the size of Adam's.

    Unlike torch's own, it batches matrices of one shape, and works in float32 on processors without bfloat16.
    """

    MOMENTUM = 0.95

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float, precision: torch.dtype) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": 0, "weight_decay": weight_decay})
        self.precision = precision

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            matrices = group["params"]
            gradients = torch.stack([matrix.grad for matrix in matrices])
            state = self.state[matrices[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            momentum = state["momentum"].lerp_(gradients, 1 - self.MOMENTUM)
            updates = _orthogonalize(gradients.lerp_(momentum, self.MOMENTUM).to(self.precision).flatten(2))
            rate = group["lr"] * 0.2 * max(updates.shape[1:]) ** 0.5
            updates = updates.to(momentum.dtype, memory_format=torch.contiguous_format).view(momentum.shape)
            torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(matrices, updates.unbind(), alpha=-rate)


def _orthogonalize(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalize(matrices.mT.contiguous()).mT
    matrices = matrices / torch.linalg.matrix_norm(matrices, keepdim=True).clamp_min(1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(
            matrices, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445
        )
    return matrices


def make_optimizers(
    parameters: Iterable[Tensor],
    hidden_matrices: Iterable[Tensor],
    config: TrainingConfig,
    precision: torch.dtype,
    rate_factors: Mapping[Tensor, float],
) -> list[torch.optim.Optimizer]:
    """Adam for everything, or Muon for the hidden matrices and Adam for the rest. Decay spares biases and gains."""
    for_muon = dict.fromkeys(hidden_matrices if config.optimizer == "muon" else [])
    alike = defaultdict(list)
    for parameter in parameters:
        if parameter not in for_muon:
            alike[parameter.ndim <= 1, rate_factors.get(parameter, 1)].append(parameter)
    groups = [  # a checkpoint numbers the parameters in this order
        {"params": alike[spared, factor], "weight_decay": 0 if spared else config.weight_decay, "factor": factor}
        for spared, factor in sorted(alike)
    ]
    adam = torch.optim.AdamW(groups, betas=ADAM_BETAS, eps=ADAM_EPSILON, fused=True)
    return [adam, Muon(for_muon, config.weight_decay, precision)] if for_muon else [adam]
