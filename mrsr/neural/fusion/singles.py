"""Each stack restored by itself, and put on the fused image's grid."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from mrsr.image import kernels, separable
from mrsr.image.field import Field, transformed
from mrsr.image.grid import Grid, samplings
from mrsr.image.orientation import Orientation
from mrsr.neural import filters
from mrsr.neural.inference.tiling import Box
from mrsr.physics.stack import EDGE, SAME_SIZE, Placement, Stack

# Restores a stack on a grid along its own axes.
Upsample = Callable[[Stack, Grid], np.ndarray]

FADE = (EDGE, EDGE, 2)  # pixels and slices over which a stack's cover rises from its border
BEYOND = 0.01  # its cover at that border, past which it falls away but never reaches zero
SLAB = 2**18  # voxels placed at a time, which stay in a processor's cache
RESLICED_NOISE = 0.7  # of slices cut from the least-squares image, beside that of the stack's own


@dataclass(frozen=True, eq=False)
class Single:
    """The `image` continues past the stack, so that the nearest one fills what none covers."""

    image: Tensor
    cover: Tensor

    @classmethod
    def from_stack(
        cls, stack: Stack, placement: Placement, grid: Grid, upsample: Upsample, device: torch.device
    ) -> Single:
        """The stack's slices are taken to have moved as one."""
        placed = placement.grid(stack)
        turned = Orientation.nearest(grid.indices_in(placed)).grid(grid)
        on_voxels = placement.warp is None and turned.is_parallel_to(placed)
        finest = grid.voxel.min()
        sizes = np.where(placed.voxel > SAME_SIZE * finest, finest, placed.voxel)
        own = _cropped(turned, placed, 0) if on_voxels else _cropped(placed.with_voxel(sizes), grid, 3)
        source = torch.from_numpy(np.ascontiguousarray(upsample(replace(stack, grid=placed), own))).to(device)
        source = source if on_voxels else _sharpened(source)

        warp, bias = (field and _on_grid(field, grid, device) for field in (placement.warp, placement.bias))
        measured = None if stack.measured is None else torch.from_numpy(stack.measured).to(device)
        to_indices = source.new_tensor(np.linalg.inv(placed.affine)[:3, :3])
        image, cover = source.new_empty(grid.shape), source.new_empty(grid.shape)
        for box in separable.slabs(grid.shape, SLAB if device.type == "cpu" else image.numel()):
            indices = _indices(grid, placed, box[0], device)
            if warp:
                indices -= torch.tensordot(to_indices, warp(box), 1)
            cover[box] = _cover(indices, placed.shape, measured)
            for index, at in zip(indices, samplings(placed, own), strict=True):
                index.mul_(at.step).add_(at.first)
            image[box] = _linear(source, indices)
            if bias:
                image[box] /= bias(box)[0].exp_()
        return cls(image, cover)

    @property
    def covered(self) -> Tensor:
        return self.cover > BEYOND


def resliced(stack: Stack, placement: Placement, blurred: Tensor, grid: Grid) -> Stack:
    """Replace the slices that moved or were rejected by what a still stack would have seen.

    `blurred` is an estimate of the image on `grid`, blurred by the stack's slice profile.
    """
    rigid = points = transformed(placement.grid(stack).affine, np.indices(stack.grid.shape, np.float32))
    if placement.warp:
        for _ in range(2):
            points = rigid + placement.warp.at(points)
    indices = torch.from_numpy(transformed(np.linalg.inv(grid.affine), points)).to(blurred.device)
    data = _linear(_sharpened(blurred), indices).cpu().numpy()
    if placement.bias:
        data *= np.exp(placement.bias.at(points)[0])
    data = data.clip(min(stack.data.min(), 0))
    if placement.is_whole:
        return replace(stack, data=data + placement.weights * (stack.data - data))
    return replace(stack, data=data, noise=RESLICED_NOISE * stack.noise)


def _cropped(grid: Grid, around: Grid, margin: int) -> Grid:
    """The voxels of `grid` that `around`, out to its faces, reaches; or the nearest two, if it misses."""
    low, high = around.outline.extent_in(grid)
    first = np.clip(np.ceil(low) - margin, 0, np.maximum(np.subtract(grid.shape, 2), 0))
    stop = np.clip(np.floor(high) + 1 + margin, first + 2, grid.shape)
    return grid.lattice(stop - first, 1, first)


def _indices(grid: Grid, within: Grid, rows: slice, device: torch.device) -> Tensor:
    """Where those `rows` of `grid` lie among the voxels of another grid, as (3, x, y, z)."""
    x, y, z = (torch.arange(n, device=device, dtype=torch.float32) for n in grid.shape)
    a, b, c, d = x.new_tensor(grid.indices_in(within)[:3].T)[..., None, None, None]
    return (a * x[rows, None, None] + d) + (b * y[:, None] + c * z)


def _cover(indices: Tensor, shape: tuple[int, ...], measured: Tensor | None) -> Tensor:
    cover = (
        torch.ones_like(indices[0]) if measured is None else _linear(measured, indices).square_().add_(1e-6)
    )
    for index, length, fade in zip(indices, shape, FADE, strict=True):
        depth = torch.minimum(index, length - 1 - index).add_(0.5).div_(fade)
        outside = depth.clamp(max=0).mul_(-4).add_(1).pow_(-2).mul_(BEYOND)
        cover *= depth.clamp_(0, 1).square_().add_(outside).clamp_(max=1)
    return cover


def _on_grid(field: Field, grid: Grid, device: torch.device) -> Callable[[Box], Tensor]:
    """Return what gives the field in any box of `grid`."""
    coarse = grid.scaled(3)
    values = field.at(transformed(coarse.affine, np.indices(coarse.shape, np.float32)))
    along = separable.SeparableMap([kernels.linear(at) for at in samplings(grid, coarse)])
    return partial(along, torch.from_numpy(values).to(device))


def _sharpened(image: Tensor) -> Tensor:
    """Undo beforehand the blur that linear interpolation has on average."""
    differences = [np.diff(np.eye(n), axis=0) for n in image.shape]
    return separable.apply(
        filters.to_device([np.eye(len(d.T)) + d.T @ d / 11 for d in differences], image.device), image
    )


def _linear(image: Tensor, indices: Tensor) -> Tensor:
    """Read `image` at `indices` (3, x, y, z), level beyond its outermost voxels."""
    scales = indices.new_tensor([2 / max(n - 1, 1) for n in image.shape])[:, None, None, None]
    at = (indices * scales).sub_(1).clamp_(-1, 1).movedim(0, -1)
    # grid_sample takes the axes in reverse.
    return grid_sample(image.permute(2, 1, 0)[None, None], at[None], align_corners=True)[0, 0]
