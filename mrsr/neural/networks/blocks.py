"""Layers that several networks share."""

import torch
from torch import Tensor, nn
from torch.overrides import handle_torch_function, has_torch_function

Weights = tuple[Tensor, Tensor]  # a kernel and its bias
TOO_SMALL = 20480  # values in a plane, for torch to choose oneDNN


def conv(inputs: int, outputs: int) -> nn.Conv3d:
    return nn.Conv3d(inputs, outputs, 3, padding=1)


def two_convs(*images: Tensor, first: Weights, second: Weights, residual: bool = False) -> Tensor:
    """Two 3x3x3 convolutions, with a ReLU between, of the channels of `images`.

    With `residual`, the one image is added to the result, and may be written over.
    """
    if has_torch_function(images):  # so that `int8` can run the two as one
        return handle_torch_function(
            two_convs, images, *images, first=first, second=second, residual=residual
        )
    x = torch.cat(images, 1) if len(images) > 1 else images[0]
    output = _conv3d(_conv3d(x, *first).relu_(), *second)
    return output.add_(x) if residual else output


def _conv3d(x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """Left to itself, torch takes five times as long over one small image in float32."""
    small = x.is_cpu and x[..., 0].numel() <= TOO_SMALL
    if small and not torch.is_autocast_enabled("cpu") and torch.backends.mkldnn.is_available():
        return torch.mkldnn_convolution(x, kernel, bias, [1] * 3, [1] * 3, [1] * 3, 1)
    return torch.conv3d(x, kernel, bias, padding=1)


class DoubleConv(nn.Sequential):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(conv(inputs, outputs), nn.ReLU(), conv(outputs, outputs), nn.ReLU())

    def forward(self, *images: Tensor) -> Tensor:
        first, _, second, _ = self
        return two_convs(*images, first=weights(first), second=weights(second)).relu_()


def weights(layer: nn.Module) -> Weights:
    kernel, bias = layer.parameters()
    return kernel, bias


def _cells(x: Tensor) -> Tensor:
    """View as (batch, x/2, 2, y/2, 2, z/2, 2, channel)."""
    batch, channels, a, b, c = x.shape
    return x.movedim(1, -1).reshape(batch, a // 2, 2, b // 2, 2, c // 2, 2, channels)


def pool(x: Tensor) -> Tensor:
    """Average each 2x2x2 cell. Unlike `avg_pool3d`, this runs in bfloat16 on a CPU."""
    cells = _cells(x)
    for axis in (2, 3, 4):
        first, second = cells.unbind(axis)
        cells = first + second
    return cells.mul_(0.125).movedim(-1, 1)


def unshuffle(x: Tensor) -> Tensor:
    """Move each 2x2x2 cell into the channels."""
    if x.is_contiguous() and not x.requires_grad:
        return fold(list(x.split(1, 1)), x.dtype)
    return _cells(x).permute(0, 1, 3, 5, 7, 2, 4, 6).flatten(4).movedim(-1, 1)


def fold(images: list[Tensor], dtype: torch.dtype) -> Tensor:
    """`unshuffle` of one-channel images joined, several times faster, and with no gradient."""
    # Neighbours along z stay together, so each pair moves as one integer.
    pairs = [image.to(dtype).contiguous().view(_pair(dtype)) for image in images]
    corners = [pair[:, 0, x::2, y::2] for pair in pairs for x in (0, 1) for y in (0, 1)]
    return torch.stack(corners, -1).view(dtype).movedim(-1, 1)


def _pair(dtype: torch.dtype) -> torch.dtype:
    return torch.int32 if dtype.itemsize == 2 else torch.int64


def shuffle(x: Tensor) -> Tensor:
    """The inverse of `unshuffle`."""
    batch, _, a, b, c = x.shape
    if not x.requires_grad and x.stride(1) == 1:  # as in `fold`
        pairs = x.movedim(1, -1).view(_pair(x.dtype)).unflatten(-1, (-1, 2, 2)).permute(0, 4, 1, 5, 2, 6, 3)
        return pairs.flatten().view(x.dtype).view(batch, -1, 2 * a, 2 * b, 2 * c)
    cells = x.unflatten(1, (-1, 2, 2, 2)).permute(0, 1, 5, 2, 6, 3, 7, 4)
    return cells.reshape(batch, -1, 2 * a, 2 * b, 2 * c)


def gradient_magnitude(image: Tensor) -> Tensor:
    """The first paper's Sobel magnitude: along axis a, the neighbour at offset d weighs d[a] / |d|²."""
    steps = torch.arange(-1.0, 2.0, device=image.device)
    offsets = torch.stack(torch.meshgrid(steps, steps, steps, indexing="ij"))
    kernels = offsets / offsets.square().sum(0).clamp(min=1)
    gradient = nn.functional.conv3d(image, kernels[:, None], padding=1).float()
    # The root's slope is infinite at zero, which flat regions would reach.
    return (gradient.square().sum(1, keepdim=True) + 1e-12).sqrt()
