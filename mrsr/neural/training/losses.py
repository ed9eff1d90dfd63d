"""Training objectives. Each takes an image, its target and the initial estimate, as (batch, 1, x, y, z)."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from mrsr import registry
from mrsr.evaluate.ssim import ssim_map
from mrsr.image import separable
from mrsr.neural import device
from mrsr.neural.inference import checkpoint
from mrsr.neural.inference.wrappers import WRAPPERS
from mrsr.neural.networks.blocks import gradient_magnitude
from mrsr.neural.networks.unet import UNet
from mrsr.utils.errors import InputError

Loss = Callable[[Tensor, Tensor, Tensor], Tensor]
Distance = Callable[[Tensor, Tensor], Tensor]

# Keeps a patch that is all but flat from counting without bound.
FLOOR = 1e-4
TYPICAL_ERROR = 2e-3
GRADIENT_WEIGHT = 0.1  # the paper states none


def build(name: str, features: str, where: torch.device) -> Loss:
    """Return a loss by name. `features` names the model whose encoder the perceptual ones use."""
    if name == "relative":
        return relative
    distance = DISTANCES[name.removeprefix("perceptual-")]
    if name.startswith("perceptual-"):
        distance = Perceptual(features, distance, where)
    return lambda image, target, _initial: distance(image, target)


def patch_errors(image: Tensor, target: Tensor) -> Tensor:
    return (image - target).square().mean(dim=(1, 2, 3, 4))


def relative(image: Tensor, target: Tensor, initial: Tensor) -> Tensor:
    """Squared error, with patches that are hard for the initial estimate weighted down.

    Unweighted, large factors would drown out small ones.
    """
    difficulty = ((patch_errors(initial, target) + FLOOR) * TYPICAL_ERROR).sqrt()
    return (patch_errors(image, target) / difficulty).mean()


def ssim(image: Tensor, target: Tensor) -> Tensor:
    """One less the mean SSIM under a zero-padded Gaussian window of 11 voxels and sigma 1.5."""

    def bell(offsets: Tensor) -> Tensor:
        return torch.exp(-0.5 * (offsets / 1.5) ** 2) * (offsets.abs() <= 5)

    indices = [torch.arange(n, dtype=image.dtype, device=image.device) for n in image.shape[2:]]
    matrices = [bell(i[:, None] - i) / bell(torch.arange(-5, 6)).sum() for i in indices]
    return 1 - ssim_map(image, target, partial(separable.apply, matrices)).mean()


def mixed_gradient(image: Tensor, target: Tensor) -> Tensor:
    edges = functional.mse_loss(gradient_magnitude(image), gradient_magnitude(target))
    return functional.mse_loss(image, target) + GRADIENT_WEIGHT * edges


DISTANCES: dict[str, Distance] = {
    "ssim": ssim,
    "l1": functional.l1_loss,
    "mse": functional.mse_loss,
    "mixed-gradient": mixed_gradient,
}


class Perceptual:
    """A distance summed over the stages of a frozen U-Net's encoder.

    The paper's encoder is a vessel segmenter's, whose weights are not published with it.
    """

    def __init__(self, model: str, distance: Distance, where: torch.device) -> None:
        metadata, network = checkpoint.load(registry.locate(model), where)
        if not isinstance(network, UNet):
            raise InputError(
                f"{model}: a {metadata.network} has no encoder; give --features a unet or unetmss"
            )
        self.network, self.wrapper = network.requires_grad_(False), WRAPPERS[metadata.wrapper]
        self.distance = distance

    def __call__(self, image: Tensor, target: Tensor) -> Tensor:
        pairs = zip(self._features(image), self._features(target), strict=True)
        return torch.stack([self.distance(a, b) for a, b in pairs]).sum()

    def _features(self, image: Tensor) -> list[Tensor]:
        bands = self.wrapper.bands(image, None)
        with device.autocast(image.device):
            return [stage.float() for stage in self.network.encode(sum(bands[1:], bands[0]))]
