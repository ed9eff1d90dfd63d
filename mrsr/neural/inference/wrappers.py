"""What a network sits in: how its input is made from the scan, and the image from its output."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from mrsr.image import kernels
from mrsr.image.grid import samplings
from mrsr.image.separable import SeparableMap
from mrsr.neural import device, filters
from mrsr.neural.networks import noise_estimator
from mrsr.neural.networks.base import Network
from mrsr.neural.networks.conditioning import (
    AcquisitionConditioning,
    Conditioning,
    NoiseConditioning,
    log_noise,
)
from mrsr.physics.operators import SeparableOperator

# Detail is a few percent of the intensity range. Networks learn faster, and bfloat16 loses less,
# if it enters and leaves them at unit scale.
GAIN = 16.0
BANDS_APART = 1.2  # the sigma, in voxels, of the Gaussian that parts detail from the rest
HALF_WEIGHT_NOISE = 0.004  # the noise at which data consistency has half its weight
# Added to the noise that a denoiser's input is divided by, so that a clean scan's edges stay in range.
NOISE_FLOOR = 0.015


class Plain[C: Conditioning]:
    """The first paper's way: the network maps the sinc-interpolated scan straight to the image.

    Images are (batch, 1, x, y, z) on the unit intensity scale. `initial` is the estimate to improve on.
    """

    def initial(self, operator: SeparableOperator) -> SeparableMap:
        """The map that takes the scan to the initial estimate."""
        along = samplings(operator.fine, operator.coarse)
        return SeparableMap([None if at.is_identity else kernels.fourier(at, wraps=False) for at in along])

    def bands(self, initial: Tensor, conditioning: C) -> list[Tensor]:
        """The network's input, in parts. A network that takes one image gets their sum."""
        return [initial]

    def run(
        self, network: Network, initial: Tensor, conditioning: C, with_error: bool = False
    ) -> list[Tensor]:
        bands = self.bands(initial, conditioning)
        with device.autocast(initial.device):
            return [output.float() for output in network.from_bands(bands, conditioning, with_error)]

    def to_image(self, initial: Tensor, output: Tensor, weight: Tensor | float, conditioning: C) -> Tensor:
        """`weight` is that of data consistency."""
        return output

    def side_loss(self, network: Network, initial: Tensor, conditioning: C) -> Tensor | float:
        """The loss of any layers that the task adds to the network."""
        return 0.0

    def blind(self, network: Network, initial: Tensor, conditioning: C) -> C:
        """The conditioning, with what those layers estimate in place of the truth."""
        return conditioning


class DataConsistent(Plain[AcquisitionConditioning]):
    """A linear estimate, a learned residual, and data consistency.

    With W the Wiener inverse of the acquisition A, a scan y is restored as

        r = network(W y),    x = W y + r - W A (weight * r).

    Where the `consistency_weight` is 1, the network can add only what the scanner did not measure.
    """

    def initial(self, operator: SeparableOperator) -> SeparableMap:
        return operator.wiener

    def bands(self, initial: Tensor, conditioning: AcquisitionConditioning | None) -> list[Tensor]:
        low = filters.smoothed(initial, BANDS_APART)
        detail = (initial - low).mul_(GAIN)
        # A stray voxel thousands of times too bright must not swamp its surroundings.
        return [detail.clamp_(-GAIN, GAIN), low.clamp_(-1, 3).mul_(2).sub_(1)]

    def to_image(
        self, initial: Tensor, output: Tensor, weight: Tensor | float, conditioning: AcquisitionConditioning
    ) -> Tensor:
        measured = conditioning.project(output * weight)
        return measured.sub_(output).div_(-GAIN).add_(initial)


class Guided(DataConsistent):
    """The same for a guide's detail. Its input comes in bands already, a channel each."""

    def bands(self, initial: Tensor, conditioning: AcquisitionConditioning | None) -> list[Tensor]:
        return list(initial.split(1, 1))


class NoiseResidual(Plain[NoiseConditioning]):
    """The scan plus a learned correction, which is in units of the noise and so vanishes with it."""

    def bands(self, initial: Tensor, conditioning: NoiseConditioning) -> list[Tensor]:
        low, noise = filters.smoothed(initial, BANDS_APART), conditioning.noise
        detail = (initial - low).div_(noise + NOISE_FLOOR).clamp_(-GAIN, GAIN)
        # Rician noise brightens a voxel the more, the nearer its signal is to the noise.
        rician = (noise / torch.maximum(low, noise)).mul_(2 * conditioning.rician.view(-1, 1, 1, 1, 1))
        return [detail, low.clamp_(-1, 3).mul_(2).sub_(1), rician, log_noise(noise).mul_(0.5).add_(1.5)]

    def to_image(
        self, initial: Tensor, output: Tensor, weight: Tensor | float, conditioning: NoiseConditioning
    ) -> Tensor:
        return torch.addcmul(initial, output, conditioning.noise)

    def side_loss(self, network: Network, initial: Tensor, conditioning: NoiseConditioning) -> Tensor | float:
        return noise_estimator.from_network(network).loss(initial, conditioning)

    def blind(self, network: Network, initial: Tensor, conditioning: NoiseConditioning) -> NoiseConditioning:
        estimate = noise_estimator.from_network(network).estimate(initial)
        return estimate.conditioning(conditioning.rician, tuple(slice(0, side) for side in initial.shape[2:]))


WRAPPERS: dict[str, Plain[Any]] = {
    "residual": DataConsistent(),
    "plain": Plain(),
    "denoise": NoiseResidual(),
    "guide": Guided(),
}


def consistency_weight(operator: SeparableOperator, initial: Callable[[], Tensor]) -> Tensor | float:
    """How closely the image must agree with the scan, from 0 to 1, everywhere or voxel by voxel."""
    level = 1 / (1 + (operator.noise / HALF_WEIGHT_NOISE) ** 2)
    if any(operator.profiles[axis].kind == "kspace" for axis in operator.sampled_axes):
        # Ringing dips below zero beside edges, and a magnitude image has lost those signs.
        return initial().mul(10).sub_(1).clamp_(0, 1).mul_(level)
    return level
