"""The default network: residual blocks at a half and a quarter of the output's resolution."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from mrsr.neural import device
from mrsr.neural.networks.base import Network
from mrsr.neural.networks.blocks import conv, fold, shuffle, two_convs, unshuffle, weights
from mrsr.neural.networks.conditioning import AcquisitionConditioning, NoiseConditioning
from mrsr.neural.networks.equivariance import GROUP
from mrsr.neural.slabs import plus

EMBEDDING = 64
TYPICAL_LOG_ERROR = -3.5
# Errors are modelled as Student's t with these degrees of freedom. Its scale times T_TO_NORMAL is the
# standard deviation of the normal distribution that has the same 90 % interval.
FREEDOM, T_TO_NORMAL = 6, 1.943 / 1.645


def embedder(inputs: int) -> nn.Sequential:
    """From what a network is told to the embedding that its blocks take."""
    return nn.Sequential(nn.Linear(inputs, EMBEDDING), nn.SiLU(), nn.Linear(EMBEDDING, EMBEDDING), nn.SiLU())


class Block(nn.Module):
    """A residual block, whose hidden channels are scaled and shifted to suit the scan."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = conv(width, width), conv(width, width)
        self.modulation = nn.Linear(EMBEDDING, 2 * width // GROUP)

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:
        scale, shift = self.modulation(embedding).float().repeat_interleave(GROUP, 1).chunk(2, 1)
        gain = 1 + scale
        bias = self.first.bias * gain + shift
        if len(x) == 1:
            # Modulating the kernels saves a pass over the voxels.
            first = self.first.weight * gain.view(-1, 1, 1, 1, 1), bias[0]
            return two_convs(x, first=first, second=weights(self.second), residual=True)
        hidden = torch.conv3d(x, self.first.weight, padding=1)
        bias, gain = (each.to(hidden.dtype)[..., None, None, None] for each in (bias, gain))
        return self.second(torch.addcmul(bias, hidden, gain).relu_()).add_(x)


class Feedback(nn.Module):
    """Drafts two images, and shows the later blocks what the scanner would have kept of them.

    This is how the network learns where the samples fell, and so which detail is an alias.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.draft, self.absorb = nn.Conv3d(width, 2 * GROUP, 1), nn.Conv3d(2 * GROUP, width, 1)

    def forward(self, x: Tensor, conditioning: AcquisitionConditioning) -> Tensor:
        drafts = shuffle(self.draft(x))
        return plus(x, lambda a, b: self.absorb(unshuffle(conditioning.project(drafts, slice(2 * a, 2 * b)))))


class ErrorHead(nn.Module):
    """Predicts the log of each voxel's error from the trunk's last features, and never alters the trunk."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.features, self.extras = nn.Conv3d(inputs, width, 1), nn.Conv3d(2 * GROUP, width, 1)
        self.block, self.out, self.level = Block(width), conv(width, GROUP), nn.Linear(EMBEDDING, 1)

    def forward(
        self, x: Tensor, output: Tensor, embedding: Tensor, conditioning: AcquisitionConditioning
    ) -> Tensor:
        extras = torch.cat([output.abs(), fold([conditioning.sampled()], output.dtype)], 1)
        x = self.block(self.features(x).add_(self.extras(extras)).relu_(), embedding)
        level = self.level(embedding).float()[..., None, None, None] + TYPICAL_LOG_ERROR
        return shuffle(self.out(x)) + level


class Lean(Network):
    """A denoiser is not `informed` of an acquisition. It has its noise in two more `bands`."""

    multiple = 4
    halo = 20
    values_per_voxel = 40
    int8_inputs = 40
    symmetric = True
    wrappers = ("residual", "denoise")
    configs = {
        "super-resolve": {"error_width": 32},
        "denoise": {"blocks": 6, "deep_blocks": 4, "bands": 4, "informed": False},
    }

    def __init__(
        self,
        width: int = 48,
        blocks: int = 3,
        deep_width: int = 64,
        deep_blocks: int = 2,
        bands: int = 2,
        informed: bool = True,
        error_width: int = 0,
    ) -> None:
        sizes = {"width": width, "blocks": blocks, "deep_width": deep_width, "deep_blocks": deep_blocks}
        super().__init__(**sizes, bands=bands, informed=informed, error_width=error_width)
        self.informed = informed
        self.embed = embedder((AcquisitionConditioning if informed else NoiseConditioning).SIZE)
        self.stem, self.out = conv(bands * GROUP, width), conv(width, GROUP)
        self.blocks = nn.ModuleList(Block(width) for _ in range(blocks))
        self.feedback = nn.ModuleList(Feedback(width) for _ in range(informed * (blocks - 1)))
        self.down, self.up = nn.Conv3d(width, deep_width, 2, 2), nn.ConvTranspose3d(deep_width, width, 2, 2)
        self.deep = nn.ModuleList(Block(deep_width) for _ in range(deep_blocks))
        self.error = ErrorHead(width, error_width) if error_width else None

    def predicts_error(self) -> bool:
        """A head that has not been trained yet is all zeros."""
        return self.error is not None and bool(self.error.out.weight.any())

    def from_bands(self, bands: list[Tensor], conditioning: Any, with_error: bool = False) -> list[Tensor]:
        embedding = self.embed(conditioning.vector)
        dtype = device.precision(bands[0].device)
        x = self.stem(fold([bands.pop(0).to(dtype) for _ in range(len(bands))], dtype))
        for number, block in enumerate(self.blocks):
            if number and self.feedback:
                x = self.feedback[number - 1](x, conditioning)
            if number == 1:
                x = self._with_surroundings(x, embedding)
            x = block(x, embedding)
        output = self.out(x)
        if self.error is None or not (self.training or with_error):
            return [shuffle(output)]
        return [shuffle(output), self.error(x.detach(), output.detach(), embedding.detach(), conditioning)]

    def _with_surroundings(self, x: Tensor, embedding: Tensor) -> Tensor:
        deep = self.down(x)
        for block in self.deep:
            deep = block(deep, embedding)
        return plus(x, lambda a, b: self.up(deep[:, :, a // 2 : b // 2]))

    def output_layers(self) -> list[nn.Conv3d]:
        return [self.out] if self.error is None else [self.out, self.error.out]

    def sites(self) -> list[nn.Module]:
        return list(self.blocks)

    def objective(
        self,
        outputs: list[Tensor],
        to_image: Callable[[Tensor], Tensor],
        loss: Callable[[Tensor], Tensor],
        target: Tensor,
    ) -> Tensor:
        image = to_image(outputs[0])
        if self.error is None:
            return loss(image)
        ratio = ((image.detach() - target).abs() + 1e-4) * (-outputs[1].clamp(min=-12)).exp() * T_TO_NORMAL
        negative_log_likelihood = (outputs[1] + (FREEDOM + 1) / 2 * (ratio.square() / FREEDOM).log1p()).mean()
        # Only its gradient counts, so that the logged loss stays the image's.
        return loss(image) + 0.03 * (negative_log_likelihood - negative_log_likelihood.detach())
