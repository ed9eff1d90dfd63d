"""A network's uncertainty: its own prediction of its error, or the spread of its outputs when perturbed.

The perturbations are the infer-dropout and infer-noise of Mi et al., "Training-Free Uncertainty
Estimation for Dense Regression", at the sites that "Beyond Nyquist" uses.
"""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from mrsr.neural import device
from mrsr.neural.inference.super_resolution import PreparedScan, SuperResolutionNetwork
from mrsr.physics.operators import SeparableOperator
from mrsr.utils import moments


def predicted(
    model: SuperResolutionNetwork, scan: np.ndarray, operator: SeparableOperator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the image and its standard deviation, from one pass."""
    image, deviation = PreparedScan(model, scan, operator).solve(with_error=True)[0].cpu().numpy()
    return image, deviation


@torch.inference_mode()
@device.memory_errors()
def perturbed(
    model: SuperResolutionNetwork,
    scan: np.ndarray,
    operator: SeparableOperator,
    method: str,
    strengths: Iterable[float],
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the unperturbed image, and the standard deviation over a pass at each of `strengths`."""
    problem, generator = PreparedScan(model, scan, operator), torch.Generator(model.device).manual_seed(seed)

    def sample(strength: float) -> Tensor:
        # A hook works in evaluation mode too, where a dropout layer would do nothing.
        hook = partial(_dropout if method == "dropout" else _noise, strength, generator)
        with ExitStack() as hooks:
            for site in model.network.sites():
                hooks.enter_context(site.register_forward_hook(hook))
            return problem.solve()

    deviation = moments.deviation(map(sample, strengths))
    return problem.solve()[0, 0].cpu().numpy(), deviation[0, 0].cpu().numpy()


def _dropout(rate: float, generator: torch.Generator, _site: nn.Module, _inputs: object, x: Tensor) -> Tensor:
    return _drawn(torch.rand, x, generator).ge_(rate).to(x.dtype).mul_(x).div_(1 - rate)


def _noise(sigma: float, generator: torch.Generator, _site: nn.Module, _inputs: object, x: Tensor) -> Tensor:
    return _drawn(torch.randn, x, generator).mul_(sigma).to(x.dtype).add_(x)


def _drawn(draw: Callable[..., Tensor], x: Tensor, generator: torch.Generator) -> Tensor:
    """A number for each of `x`, channels last. In float32, since bfloat16 cannot draw a chance of 1 %."""
    return draw(x.movedim(1, -1).shape, generator=generator, device=x.device).movedim(-1, 1)
