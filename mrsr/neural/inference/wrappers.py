"""What a network sits in: how its input is made from the scan, and the image from its output."""

from collections.abc import Callable

import torch
from torch import Tensor

from mrsr.image import kernels, separable
from mrsr.image.grid import samplings
from mrsr.neural import device, filters
from mrsr.neural.networks import noise_conditioning, noise_estimator, noise_features
from mrsr.neural.networks.base import Network
from mrsr.neural.networks.conditioning import Context
from mrsr.physics.operators import Acquisition

# Detail is a few percent of the intensity range. Networks learn faster, and bfloat16 loses less,
# if it enters and leaves them at unit scale.
GAIN = 16.0
BANDS_APART = 1.2  # the sigma, in voxels, of the Gaussian that parts detail from the rest
# Noise at which the scan is half trusted.
HALF_TRUST_NOISE = 0.004
# Added to the noise that a denoiser's input is divided by, so that a clean scan's edges stay in range.
QUIET = 0.015


class Plain:
    """The first paper's way: the network maps the sinc-interpolated scan straight to the image.

    Images are (batch, 1, x, y, z) on the unit intensity scale.
    """

    def start(self, operator: Acquisition) -> separable.Matrices:
        """The matrices that take the scan to the fine grid."""
        along = samplings(operator.fine, operator.coarse)
        return [None if at.is_identity else kernels.fourier(at, wraps=False) for at in along]

    def bands(self, start: Tensor, context: Context | None = None) -> list[Tensor]:
        """The network's input, in parts. A network that takes one image gets their sum."""
        return [start]

    def run(self, network: Network, start: Tensor, context: Context) -> list[Tensor]:
        bands = self.bands(start, context)
        with device.autocast(start.device):
            return [output.float() for output in network.from_bands(bands, context)]

    def finish(self, start: Tensor, output: Tensor, trusted: Tensor | float, context: Context) -> Tensor:
        return output

    def side_loss(self, network: Network, start: Tensor, context: Context) -> Tensor | float:
        """The loss of any layers that the task adds to the network."""
        return 0.0

    def blind(self, network: Network, start: Tensor, context: Context) -> Context:
        """The context, with what those layers estimate in place of the truth."""
        return context


class Residual(Plain):
    """A linear start, a learned residual, and agreement with the scan.

    With W the linear inverse of the acquisition A, a scan y is restored as

        start = W y,    r = network(start),    x = start + r - W A (trust * r).

    Where `trust` is 1, the network can add only what the scanner did not measure.
    """

    def start(self, operator: Acquisition) -> separable.Matrices:
        return operator.inverses

    def bands(self, start: Tensor, context: Context | None = None) -> list[Tensor]:
        low = filters.smoothed(start, BANDS_APART)
        detail = (start - low).mul_(GAIN)
        # A stray voxel thousands of times too bright must not swamp its surroundings.
        return [detail.clamp_(-GAIN, GAIN), low.clamp_(-1, 3).mul_(2).sub_(1)]

    def finish(self, start: Tensor, output: Tensor, trusted: Tensor | float, context: Context) -> Tensor:
        measured = context.project(output * trusted)
        return measured.sub_(output).div_(-GAIN).add_(start)


class Denoise(Plain):
    """The scan plus a learned correction, which is in units of the noise and so vanishes with it."""

    def bands(self, start: Tensor, context: Context | None = None) -> list[Tensor]:
        assert context is not None and context.noise is not None
        low, noise = filters.smoothed(start, BANDS_APART), context.noise
        detail = (start - low).div_(noise + QUIET).clamp_(-GAIN, GAIN)
        # Rician noise brightens a voxel the more, the nearer its signal is to the noise.
        rician = (noise / torch.maximum(low, noise)).mul_(2 * context.condition[:, :1, None, None, None])
        return [
            detail,
            low.clamp_(-1, 3).mul_(2).sub_(1),
            rician,
            noise_conditioning.logged(noise).mul_(0.5).add_(1.5),
        ]

    def finish(self, start: Tensor, output: Tensor, trusted: Tensor | float, context: Context) -> Tensor:
        assert context.noise is not None
        return torch.addcmul(start, output, context.noise)

    def side_loss(self, network: Network, start: Tensor, context: Context) -> Tensor | float:
        return noise_estimator.of(network).loss(start, context)

    def blind(self, network: Network, start: Tensor, context: Context) -> Context:
        levels, roughnesses = noise_estimator.of(network)(start)
        condition = noise_conditioning.condition(
            context.condition[:, 0], noise_estimator.typical(levels, start), roughnesses
        )
        whole = tuple(slice(0, side) for side in start.shape[2:])
        return Context([], condition, filters.enlarged(levels[:, None], noise_features.BLOCK, whole).exp_())


WRAPPERS = {"residual": Residual(), "plain": Plain(), "denoise": Denoise()}


def trust(operator: Acquisition, start: Callable[[], Tensor]) -> Tensor | float:
    """How far the scan is taken at its word, from 0 to 1, everywhere or voxel by voxel."""
    level = 1 / (1 + (operator.noise / HALF_TRUST_NOISE) ** 2)
    pairs = zip(operator.profiles, operator.matrices, strict=True)
    if any(profile.kind == "kspace" and matrix is not None for profile, matrix in pairs):
        # Ringing dips below zero beside edges, and a magnitude image has lost those signs.
        return start().mul(10).sub_(1).clamp_(0, 1).mul_(level)
    return level
