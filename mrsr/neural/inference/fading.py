"""What a network fades as it removes noise, and the scan still shows: faint lesions, dots and dim tissue."""

from math import hypot

from torch import Tensor

from mrsr.image import kernels, separable
from mrsr.image.separable import SeparableMap
from mrsr.physics.inverse_problem import KEPT_NOISE
from mrsr.physics.noise import surprising
from mrsr.physics.operators import SeparableOperator

# The sigmas, in the scan's pixels, of the means that it keeps: in bright tissue, and in dim.
NEAR, WIDE = 0.85, 2.5
UNEVEN = 1.2  # the noise in a place, over the misfit there
DIM = 0.5, 1.0  # times the noise: below the first is air, and above the second is tissue


def undo(image: Tensor, scan: Tensor, operator: SeparableOperator, signed: bool) -> None:
    """Give it back to `image`, in place. Local means have little noise, and a deep dot is no noise at all."""
    noise, sigma, acquired = operator.noise, hypot(operator.noise, KEPT_NOISE), operator.sampling(image)
    near, wide = (_within_slices(operator, width) for width in (NEAR, WIDE))
    lost, mean = _in_bright_tissue(scan - acquired, sigma, near, wide), near(scan)
    # Rician noise raises a magnitude's mean, and in the dark that is most of it.
    lost -= (not signed) * noise**2 / 2 / mean.clamp(min=noise)
    dark = mean.div_(-3 * noise).add_(2).clamp_(0, 1)
    # There the network fades tissue towards air. But the bias of a mean square is known at any brightness.
    total = wide(dark).add_(0.05)
    power = wide(scan.square().sub_((2 - signed) * noise**2).mul_(dark)).div_(total)
    level = power.clamp(min=0).sqrt_()
    dim = power.sub_(wide(acquired.square_().mul_(dark)).div_(total)).div_(2 * level.clamp(min=sigma))
    dim *= level.div_(sigma).sub_(DIM[0]).div_(DIM[1] - DIM[0]).clamp_(0, 1)
    # It is never darkened, since a scanner's filters may have left less noise in the dark.
    lost.lerp_(dim.clamp_(min=0), dark)
    for box in separable.slabs(image.shape):
        image[box].add_(operator.wiener(lost, box))


def _in_bright_tissue(misfit: Tensor, sigma: float, near: SeparableMap, wide: SeparableMap) -> Tensor:
    """Its local means, and its dots. Noise is stronger in places, so a dot must stand out from its own."""
    around = wide(misfit.square().clamp_(max=(3 * sigma) ** 2)).sqrt_().mul_(UNEVEN).clamp_(min=sigma)
    dots = misfit * surprising(misfit / around)
    return near(misfit.sub_(dots)).add_(dots)


def _within_slices(operator: SeparableOperator, sigma: float) -> SeparableMap:
    sides = enumerate(operator.coarse.shape)
    return SeparableMap(
        [None if axis == operator.slice_axis else kernels.smoothing(n, sigma) for axis, n in sides]
    )
