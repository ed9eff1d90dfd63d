"""The Muon optimiser of Jordan et al. (2024), for convolutions."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

from mrsr.neural import device

DECAY, MOMENTUM = 0.02, 0.9
# Each round maps a singular value s to a s + b s³ + c s⁵. Five leave all but the least near 1.
QUINTIC, ROUNDS = (3.4445, -4.7750, 2.0315), 5


class Muon(torch.optim.Optimizer):
    """Steps each channels-last kernel, as a matrix, by its momentum with the singular values evened out.

    torch's own takes one matrix at a time, which keeps a GPU waiting; and always in bfloat16, which a
    processor without it emulates slowly.
    """

    def __init__(self, kernels: Iterable[Tensor]) -> None:
        super().__init__(kernels, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,), alike = self.param_groups, defaultdict(list)
        for kernel in group["params"]:
            if kernel.grad is not None:
                alike[kernel.shape].append(kernel)
        for kernels in alike.values():
            updates = _evened(torch.stack([self._momentum(kernel) for kernel in kernels]))
            rate = group["lr"] * max(1, updates.shape[1] / updates.shape[2]) ** 0.5
            for kernel, update in zip(kernels, updates, strict=True):
                _rows(kernel).mul_(1 - group["lr"] * DECAY).add_(update, alpha=-rate)

    def _momentum(self, kernel: Tensor) -> Tensor:
        """Nesterov's. The name and shape of what is kept are a part of a run's saved state."""
        assert kernel.grad is not None
        gradient, state = _rows(kernel.grad), self.state[kernel]
        if not state:
            state["momentum_buffer"] = torch.zeros_like(gradient)
        return gradient.lerp(state["momentum_buffer"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)


def _rows(kernel: Tensor) -> Tensor:
    return kernel.movedim(1, -1).view(len(kernel), -1)


def _evened(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _evened(matrices.mT).mT
    a, b, c = QUINTIC
    x = (matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp_(min=1e-7)).to(
        device.precision(matrices.device)
    )
    for _ in range(ROUNDS):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), x, beta=a)
    return x
