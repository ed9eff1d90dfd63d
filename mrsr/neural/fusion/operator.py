"""The acquisition of a stack at any obliquity, and the least-squares image of several."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import reduce
from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mrsr.image.grid import Grid
from mrsr.neural import filters
from mrsr.neural.fusion.spectra import frequencies, roughness, transfer
from mrsr.physics.operators import Operator
from mrsr.physics.stack import Crossings, Placement, Stack


class StackOperator(Operator):
    """A = S B, on tensors. B blurs by the slice profile, as a filter; S reads each column at its crossings.

    The fine grid's last side is even. A scan has the fine grid's axes, with slices along `axis`.
    `scan` is the stack's own, and `weights` the inverse of its variance.
    """

    def __init__(self, stack: Stack, placement: Placement, fine: Grid, device: torch.device) -> None:
        crossings = Crossings.from_stack(stack, placement, fine)
        self.shape, self.axis = fine.shape, crossings.axis
        # Slices a voxel, along a column.
        self.density = abs(float(fine.indices_in(placement.grid(stack))[2, self.axis]))

        def placed(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values).to(device).movedim(0, self.axis).contiguous()

        self.scan, self.weights = placed(crossings.values), placed(crossings.weights)
        depths = placed(crossings.depths)
        # S is a quadratic B-spline, whose prefilter joins B.
        nearest = depths.round()
        offset, self._first = depths - nearest, nearest.long() - 1
        self._taps = [(0.5 - offset).square() / 2, 0.75 - offset.square(), (0.5 + offset).square() / 2]
        self.transfer = transfer(stack, placement, fine, device)
        self._filter = self.transfer / (
            0.75 + (2 * np.pi * frequencies(fine.shape, device)[self.axis]).cos() / 4
        )

    def forward(self, image: Any) -> Any:
        return self.from_spectrum(torch.fft.rfftn(image))

    def adjoint(self, scan: Any) -> Any:
        return torch.fft.irfftn(self.to_spectrum(scan), self.shape)

    def prox(self, image: Any, scan: Any, weight: float) -> Any:
        """By conjugate gradients."""
        problem = LeastSquares([self], [scan], [torch.ones_like(scan)])
        return problem.solve(image, scan.new_tensor(weight), 30)[0]

    def from_spectrum(self, spectrum: Tensor) -> Tensor:
        blurred, scan = torch.fft.irfftn(spectrum * self._filter, self.shape), torch.zeros_like(self.scan)
        for part, tap in zip(self._shifted(blurred), self._taps, strict=True):
            scan.addcmul_(part.gather(self.axis, self._first), tap)
        return scan

    def to_spectrum(self, scan: Tensor) -> Tensor:
        return torch.fft.rfftn(self.spread(scan)).mul_(self._filter)

    def spread(self, scan: Tensor) -> Tensor:
        """Return Sᵀ y."""
        image = scan.new_zeros(self.shape)
        with _in_fixed_order() if scan.is_cuda else nullcontext():
            for part, tap in zip(self._shifted(image), self._taps, strict=True):
                part.scatter_add_(self.axis, self._first, scan * tap)
        return image

    def nearest(self, image: Tensor) -> Tensor:
        """Read a smooth image where the scan's values lie."""
        return self._shifted(image)[1].gather(self.axis, self._first)

    def _shifted(self, image: Tensor) -> list[Tensor]:
        return [image.narrow(self.axis, tap, self.shape[self.axis] - 2) for tap in range(3)]


@contextmanager
def _in_fixed_order() -> Iterator[None]:
    """Left alone, CUDA adds the slices that meet in a voxel in any order, and so rounds them differently."""
    before = torch.get_deterministic_debug_mode()
    torch.set_deterministic_debug_mode("warn")
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(before)


class LeastSquares:
    """The misfit of an image to several stacks: the sum of weights (A x - scan)²."""

    def __init__(
        self,
        operators: Sequence[StackOperator],
        scans: Sequence[Tensor] | None = None,
        weights: Sequence[Tensor] | None = None,
    ) -> None:
        self.operators, self.shape = operators, operators[0].shape
        self.scans = scans or [operator.scan for operator in operators]
        self.weights = weights or [operator.weights for operator in operators]
        # AᵀWA, were every slice everywhere and of its typical weight.
        self.diagonal = torch.zeros_like(operators[0].transfer)
        for operator, weight in zip(operators, self.weights, strict=True):
            self.diagonal += operator.transfer.square() * (typical(weight) * operator.density)

    def smooth(self, smoothness: float, steps: int, start: Tensor | None = None) -> Tensor:
        """Minimise the misfit plus `smoothness` times the squared differences between neighbours."""
        if start is None:
            terms = list(zip(self.operators, self.scans, self.weights, strict=True))
            sigma = max(0.4 / operator.density for operator in self.operators)
            total = filters.smoothed(summed(o.spread(w * scan) for o, scan, w in terms), sigma)
            weight = filters.smoothed(summed(o.spread(w) for o, _, w in terms), sigma)
            start = total / (weight + 1e-4 * weight.mean() + 1e-12)
        precision = (roughness(self.shape, start.device) + 1e-4) * smoothness
        return self.solve(start, precision, steps, to_zero=True)[0]

    def solve(
        self,
        start: Tensor,
        precision: Tensor,
        steps: int,
        to_zero: bool = False,
        shares: Sequence[Tensor] = (),
    ) -> tuple[Tensor, list[Tensor]]:
        """Minimise the misfit plus (x - start)ᵀ P (x - start), or with `to_zero`, plus xᵀ P x.

        The filter P has the gains `precision`. These are `steps` of preconditioned conjugate gradients on the
        spectrum. Return x, and each scan - A x. With `shares`, only so much of the start's misfits counts.
        """
        x = torch.fft.rfftn(start)
        pull = -precision * x if to_zero else torch.zeros_like(x)
        misfits = [scan - o.from_spectrum(x) for o, scan in zip(self.operators, self.scans, strict=True)]
        for misfit, share in zip(misfits, shares, strict=False):
            misfit *= share
        inverse = (self.diagonal + precision).reciprocal_()
        direction, previous = torch.zeros_like(x), x.real.new_ones(())
        for _ in range(steps):
            descent = pull.clone()
            for operator, misfit, weights in zip(self.operators, misfits, self.weights, strict=True):
                descent += operator.to_spectrum(misfit * weights)
            preconditioned = descent * inverse
            size = self._dot(descent, preconditioned)
            direction, previous = preconditioned.addcmul_(direction, size / previous), size
            penalty = torch.mul(direction, precision, out=descent)
            changes = [operator.from_spectrum(direction) for operator in self.operators]
            curvature = summed(c.square().mul_(w).sum() for c, w in zip(changes, self.weights, strict=True))
            length = size / (curvature + self._dot(direction, penalty))
            x.addcmul_(direction, length)
            pull.addcmul_(penalty, -length)
            for misfit, change in zip(misfits, changes, strict=True):
                misfit.addcmul_(change, -length)
        return torch.fft.irfftn(x, self.shape), misfits

    def _dot(self, a: Tensor, b: Tensor) -> Tensor:
        """Of two images, from their half spectra, whose inner planes each stand for two. It is never zero."""
        products = torch.view_as_real(a) * torch.view_as_real(b)
        total = 2 * products.sum() - products[:, :, 0].sum() - products[:, :, -1].sum()
        return total.div_(prod(self.shape)).clamp_(min=1e-20)


def summed(tensors: Iterable[Tensor]) -> Tensor:
    return reduce(torch.add, tensors)


def typical(weights: Tensor) -> Tensor:
    """The mean of the weights that are not near zero."""
    return weights.square().sum() / weights.sum().clamp(min=1e-9)
