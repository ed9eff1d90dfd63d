"""The image of aligned stacks.

Each stack is restored by itself, and the results are merged by frequency. Data consistency and the denoiser
follow, as in one round of plug-and-play half-quadratic splitting (Zhang et al., IEEE TPAMI 44:6360, 2022),
but with a penalty on the step's gradient, and with less weight wherever the stacks disagree.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from mrsr.image import kernels, separable
from mrsr.image.grid import Grid, samplings
from mrsr.neural import filters
from mrsr.neural.fusion import singles, spectra
from mrsr.neural.fusion.operator import LeastSquares, StackOperator, summed, typical
from mrsr.neural.fusion.prior import Prior
from mrsr.neural.fusion.singles import Single, Upsample
from mrsr.neural.inference import foreground
from mrsr.physics import interleaving
from mrsr.physics.stack import Placement, Stack

TYPICAL_NOISE = 0.02  # on the unit scale; the next three hold at this level
STIFFNESS = 22  # with which data consistency holds to the merged image
SIGMA = 0.023  # the noise that the denoiser then removes. More gains a little PSNR, but fades small lesions
SMOOTHNESS = 25  # of the least-squares image from which stacks are resliced
LEVEL = 0.6  # the stiffness against a change of level, beside that against one of gradient
MOST_INTERLEAVED = 3  # times a stack's own slices; any closer would overlap too far to add detail
STEPS = 2  # of conjugate gradients
UNSEEN = 0.01  # the weight, in a merge, of a frequency that a stack did not measure
# A misfit is smoothed within its slice to part it from noise. Then its energy is pooled, in units of the
# noise's. Past ALLOWED, the weight falls by 1 / (1 + DOUBT * excess).
BAND, ALLOWED, DOUBT = 1.2, 1.5, 0.3
# The share of their weight that stacks lose. Up to the first they agree. By the second, their detail is
# plainly in different places, and the first stack's counts for more, so that one version of an edge prevails.
AGREED, DISAGREED = 0.01, 0.15
SOFTENING = 0.5  # how far the merge gives way to a plain mean where no stack is trusted
# The variance of a voxel's error, from the scatter of the single restorations, the gradient and the noise.
# They are the likeliest values for simulated stacks, one to three of them, of three heads.
SCATTER, GRADIENT, NOISE = 1.6, 0.36, 0.6


class Restoration:
    """Holds the `image`, the voxels `covered`, and each stack's share of the `weights`."""

    def __init__(
        self,
        stacks: Sequence[Stack],
        placements: Sequence[Placement],
        grid: Grid,
        upsample: Upsample,
        prior: Prior,
    ) -> None:
        self.grid, self.prior = grid, prior
        pairs = list(zip(stacks, placements, strict=True))
        self.operators = [StackOperator(stack, placement, grid, prior.device) for stack, placement in pairs]
        precisions = [float(typical(o.weights)) for o in self.operators]
        self.noise = float(np.mean([p for p in precisions if p] or TYPICAL_NOISE**-2) ** -0.5)
        self.singles = [
            Single.from_stack(stack, placement, grid, upsample, prior.device)
            for stack, placement in zip(self._still(stacks, placements), placements, strict=True)
        ]
        self.covered = summed(single.covered & (single.image.abs() > 1e-5) for single in self.singles)
        self.image, self.weights = self._restored()

    def _restored(self) -> tuple[Tensor, np.ndarray]:
        scale = self.noise / TYPICAL_NOISE
        precision = (spectra.roughness(self.grid.shape, self.prior.device) + LEVEL) * (STIFFNESS / scale)
        image = self._merged([single.cover for single in self.singles])
        # A stack fades out at its ends. Holding the image to its last slices would ring.
        shares = [o.nearest(single.cover) for o, single in zip(self.operators, self.singles, strict=True)]
        consistent, misfits = LeastSquares(self.operators).solve(image, precision, STEPS, shares=shares)
        trusts = [self._trust(o, misfit) for o, misfit in zip(self.operators, misfits, strict=True)]
        weights = [o.weights * trust for o, trust in zip(self.operators, trusts, strict=True)]
        lost = float(1 - _totals(weights).sum() / _totals([o.weights for o in self.operators]).sum())
        if lost > AGREED:
            del image, consistent, misfits
            share = 1 / (1 + min(lost / DISAGREED, 1) / (len(self.operators) - 1))
            weights[1:] = [w * share for w in weights[1:]]
            image = self._merged_by_trust(trusts, share)
            consistent, _ = LeastSquares(self.operators, weights=weights).solve(
                image, precision, STEPS, shares=shares
            )
        cells = foreground.weights((image * self.covered)[foreground.SAMPLE].cpu().numpy(), 0)
        image += self.prior.change(consistent, SIGMA * scale**0.6, image, cells)
        return image, _totals(weights) / _totals(weights).sum()

    def _merged_by_trust(self, trusts: Sequence[Tensor], share: float) -> Tensor:
        """Each stack after the first counts for a `share` of it."""
        covers = [
            self._in_volume(o, t).add_(0.02).mul_(s.cover)
            for o, t, s in zip(self.operators, trusts, self.singles, strict=True)
        ]
        trust = summed(covers) / summed(single.cover for single in self.singles).clamp(min=1e-30)
        for cover in covers[1:]:
            cover *= share
        return self._merged(covers, trust.clamp_(max=1).sub_(1).mul_(SOFTENING).add_(1))

    def deviation(self) -> Tensor:
        """The standard deviation of each voxel's error."""
        total = summed(single.cover for single in self.singles).clamp(min=1e-30)
        count = total.clamp(min=1)
        scatter = summed((s.image - self.image).square_().mul_(s.cover) for s in self.singles) / total
        gradient = summed(slope.square() for slope in torch.gradient(self.image))
        variance = SCATTER * filters.smoothed(scatter, 1.5) + GRADIENT * filters.smoothed(gradient, 1) / count
        return variance.add_(NOISE * self.noise**2).div_(count).sqrt_()

    def _still(self, stacks: Sequence[Stack], placements: Sequence[Placement]) -> list[Stack]:
        """The stacks as they would be, had their slices neither moved nor changed in brightness.

        Each of several interleaved stacks gets the slices of the others too.
        """
        still, spectrum = [], None
        times = min(len(stacks), MOST_INTERLEAVED) if interleaving.is_even(stacks, placements) else 1
        for stack, placement, each in zip(stacks, placements, self.operators, strict=True):
            stack = replace(stack, data=stack.data / placement.gains)
            if times > 1:
                stack, placement = interleaving.with_room(stack, placement, times)
            if not placement.is_whole or placement.weights.min() < 0.9:
                if spectrum is None:
                    smoothness = SMOOTHNESS * TYPICAL_NOISE / self.noise
                    spectrum = torch.fft.rfftn(LeastSquares(self.operators).smooth(smoothness, 8))
                blurred = torch.fft.irfftn(spectrum * each.transfer, self.grid.shape)
                stack = singles.resliced(stack, placement, blurred, self.grid)
            still.append(stack)
        return still

    def _merged(self, covers: Sequence[Tensor], sharpness: Tensor | float = 1) -> Tensor:
        """Take each frequency from the stacks that measured it.

        Only differences from the mean are filtered, so that there is no seam where a stack ends.
        """
        images, mean = [single.image for single in self.singles], torch.zeros_like(covers[0])
        for cover, image in zip(covers, images, strict=True):
            mean.addcmul_(cover, image)
        mean /= summed(covers).clamp(min=1e-30)
        # The fourth power leaves out a slice profile's side lobes, which hold mostly aliases.
        # A stack with more slices knows what it measured better.
        gains = [o.transfer.square().square_().add_(UNSEEN).mul_(o.density) for o in self.operators]
        merged, most = mean.clone(), reduce(torch.maximum, covers).clamp(min=0.05)
        difference = torch.empty_like(mean)
        # Where some stacks are missing, one step goes only a part of the way.
        for _ in range(2):
            spectrum = torch.zeros_like(gains[0], dtype=torch.complex64)
            for gain, image, cover in zip(gains, images, covers, strict=True):
                torch.sub(image, merged, out=difference).mul_(cover).div_(most)
                spectrum.addcmul_(torch.fft.rfftn(difference), gain)
            merged += torch.fft.irfftn(spectrum.div_(summed(gains)), self.grid.shape)
        return merged.sub_(mean).mul_(sharpness).add_(mean)

    def _trust(self, stack: StackOperator, misfit: Tensor) -> Tensor:
        """From 0 to 1 for each of the stack's values, by the `misfit` that data consistency has left."""

        def smoothed(scan: Tensor, within: float, across: float) -> Tensor:
            sigmas = [across if axis == stack.axis else within for axis in range(3)]
            blurs = [kernels.smoothing(n, s) if s else None for n, s in zip(scan.shape, sigmas, strict=True)]
            return separable.apply(filters.to_device(blurs, scan.device), scan)

        misfit = smoothed(misfit * stack.weights.sqrt(), BAND, 0)
        energy = smoothed(misfit.square_().mul_(4 * np.pi * BAND**2), 3, 0.6)
        energy /= smoothed(stack.weights.sign(), 3, 0.6).clamp_(min=0.1)
        return 1 / (1 + DOUBT * (energy - ALLOWED).clamp_(min=0))

    def _in_volume(self, stack: StackOperator, trust: Tensor) -> Tensor:
        """The mean of `trust` around each voxel. It is smooth, so it is found on a coarser grid."""
        inside, sigma = stack.weights.sign(), max(0.6 / stack.density, 1)
        coarse = self.grid.scaled(sigma)
        pool = separable.SeparableMap([kernels.gaussian(at, sigma) for at in samplings(coarse, self.grid)])
        total, weight = (pool(stack.spread(v)).add_(1e-4) for v in (trust * inside, inside))
        return separable.SeparableMap([kernels.linear(at) for at in samplings(self.grid, coarse)])(
            total / weight
        )


def _totals(weights: Sequence[Tensor]) -> np.ndarray:
    return np.array([float(each.sum()) for each in weights]) + 1e-9
