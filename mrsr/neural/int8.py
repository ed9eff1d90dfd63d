"""Convolutions in 8-bit integers, which an x86 processor runs up to twice as fast as floating point.

They run a slab at a time. Each slab takes its scale from its own range, so nothing is clipped, and any
checkpoint works without calibration.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from math import isfinite
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from mrsr.neural import device, slabs
from mrsr.neural.networks import blocks
from mrsr.neural.networks.blocks import Weights

MIN_VOXELS = 64**3  # in a smaller tile, rounding the kernels takes most of the time saved
MIN_OUTPUTS = 12  # channels; a layer with fewer draws the image, and is kept precise
CACHED = 2**20  # values, which are rounded together while they are in the processor's cache
ONES = [1, 1, 1]
# An input's highest level. Without VNNI, pairs of products are summed in 16 bits, which leaves it only seven.
TOP = 255 if torch.cpu._is_vnni_supported() else 127
# A more peaked kernel would lose too much in rounding, so its central taps are kept precise.
MAX_CREST = 9.2 if TOP == 255 else 7.5


def convolutions(tile: Tensor, min_inputs: int) -> AbstractContextManager[object]:
    """While this lasts, 3x3x3 convolutions of at least `min_inputs` channels run in int8, if that pays."""
    pays = tile.is_cpu and len(tile) == 1 and tile[0, 0].numel() >= MIN_VOXELS and is_available()
    return _Convolutions(min_inputs) if pays else nullcontext()


@cache
def is_available() -> bool:
    """With AMX, bfloat16 is so fast that rounding would cost what int8 saves."""
    if not torch.cpu._is_avx2_supported() or torch.cpu._is_amx_tile_supported():
        return False
    # The operator is private to torch, and oneDNN saturates its sums if it is kept from using VNNI.
    ones = torch.ones(1, 16, 3, 3, 3)
    try:
        centre = conv3d(ones, ones.expand(16, -1, -1, -1, -1))[0, 0, 1, 1, 1]
    except AttributeError, RuntimeError:
        return False
    return abs(float(centre) / ones.numel() - 1) < 0.01


def conv3d(x: Tensor, kernel: Tensor, bias: Tensor | None = None) -> Tensor:
    """A 3x3x3 convolution with a padding of 1."""
    return slabs.convolved([x], [_Layer(kernel, bias)], len(kernel))


class _Layer:
    """A `slabs.Layer` in int8."""

    def __init__(self, kernel: Tensor, bias: Tensor | None) -> None:
        self.precise = partial(slabs.conv3d, kernel, bias)
        self.bias = 0.0 if bias is None else bias.float()
        self.centre: Tensor | None = None
        if _crest(kernel) > MAX_CREST:
            self.centre, kernel = kernel[..., 1, 1, 1].T, kernel.clone()
            kernel[..., 1, 1, 1] = 0
        self.integers, self.steps = _rounded(kernel)
        self.sums = self.integers.flatten(1).sum(1) * self.steps
        self.packed: Tensor | None = None

    def __call__(self, parts: Sequence[Tensor]) -> Tensor:
        lows, highs = torch.tensor([part.aminmax() for part in parts]).T
        low, high = min(float(lows.min()), 0), max(float(highs.max()), 0)
        # Two of the steps are left over, so that rounding cannot pass either end.
        step = (high - low) / (TOP - 2)
        if not (isfinite(step) and step > 1e-30):
            return self.precise(parts)
        zero = round(1 - low / step)
        levels = slabs.as_batch(_levels(parts, step, zero))
        # oneDNN is a tenth faster if it takes no level for zero, so that is in the padding and the bias.
        geometry = ONES, [0, 0, 0], ONES, 1  # stride, padding, dilation and groups
        if self.packed is None:
            self.packed = torch.ops.onednn.qconv_prepack(
                self.integers, self.steps, step, 0, *geometry, list(levels.shape)
            )
        output = torch.ops.onednn.qconv_pointwise(
            *(levels, step, 0),
            *(self.packed, self.steps, torch.zeros_like(self.steps, dtype=torch.int64)),
            self.bias - zero * step * self.sums,
            *geometry,
            *(1.0, 0, device.precision(levels.device), "none", [], ""),  # a plain output, with no activation
        )
        output = slabs.as_planes(output)
        if self.centre is not None:
            inner = [plane for part in parts for plane in part][1:-1]
            for plane, source in zip(output.flatten(1, 2), inner, strict=True):
                plane.addmm_(source.flatten(0, 1).to(output), self.centre.to(output))
        return output


def _levels(parts: Sequence[Tensor], step: float, zero: int) -> Tensor:
    """Join and round them, and pad each plane."""
    _, y, z, channels = parts[0].shape
    # torch converts to int8 several times faster than to uint8, which differs by its first bit.
    levels = torch.full((sum(map(len, parts)), y + 2, z + 2, channels), zero - 128, dtype=torch.int8)
    sources = [source for part in parts for source in part.split(max(CACHED // (y * z * channels), 1))]
    for source, target in zip(sources, levels[:, 1:-1, 1:-1].split(list(map(len, sources))), strict=True):
        target.copy_(source.mul(1 / step).round_().add_(zero - 128))
    return levels.bitwise_xor_(-128).view(torch.uint8)


def _rounded(kernel: Tensor) -> tuple[Tensor, Tensor]:
    """Return the kernel in int8, and each output channel's step.

    Each tap's rounding error is carried to the next. Features are mostly smooth, so the errors then cancel.
    """
    taps = kernel.flatten(1).float()
    steps = taps.abs().amax(1).clamp_(min=1e-20) / 126
    sums = taps.div(steps[:, None]).cumsum_(1).round_()
    return sums.diff(dim=1, prepend=sums.new_zeros(len(sums), 1)).to(torch.int8).view(kernel.shape), steps


def _crest(kernel: Tensor) -> float:
    """The largest tap over the root mean square, averaged over the output channels."""
    taps = kernel.flatten(1).float()
    return float((taps.abs().amax(1) / taps.square().mean(1).sqrt()).nanmean())


class _Convolutions(TorchFunctionMode):
    def __init__(self, min_inputs: int) -> None:
        super().__init__()
        self.min_inputs = min_inputs

    def __torch_function__(
        self, function: Callable[..., Any], _types: object, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        own = {torch.conv3d: self._conv3d, blocks.two_convs: self._two_convs}
        return own.get(function, function)(*args, **kwargs)  # type: ignore[operator]

    def _suits(self, kernel: Tensor) -> bool:
        outputs, inputs, *_ = kernel.shape
        return inputs >= self.min_inputs and outputs >= MIN_OUTPUTS

    def _conv3d(
        self,
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
    ) -> Tensor:
        plain = all(n in (1, (1, 1, 1)) for n in (len(input), stride, padding, dilation, groups))
        if plain and weight.shape[2:] == (3, 3, 3) and self._suits(weight):
            return conv3d(input, weight, bias)
        return torch.conv3d(input, weight, bias, stride, padding, dilation, groups)

    def _two_convs(self, *images: Tensor, first: Weights, second: Weights, residual: bool) -> Tensor:
        one, two = (_Layer(*w) if self._suits(w[0]) else partial(slabs.conv3d, *w) for w in (first, second))
        return slabs.convolved(images, [lambda parts: one(parts).relu_(), two], len(second[0]), residual)
