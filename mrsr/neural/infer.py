"""A trained network as a solver: a scan and its acquisition in, the restored image out."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from mrsr.core import banding
from mrsr.core.acquisition import Acquisition
from mrsr.core.intensity import AIR
from mrsr.core.runtime import Runtime
from mrsr.neural import checkpoint, device, tiling, wrapper
from mrsr.neural.context import Context
from mrsr.neural.tiling import CELL

MIN_SIDE = 12  # a thinner tile is padded
FLAT = 0.004  # a region whose intensities span less than this share of the scale has no detail to restore


class Model:
    def __init__(self, path: Path, runtime: Runtime) -> None:
        self.runtime = runtime
        self.device = device.choose(runtime.device)
        self.network = checkpoint.load(path, self.device)[1].eval()

    @torch.inference_mode()
    def __call__(self, scan: np.ndarray, operator: Acquisition) -> np.ndarray:
        if all(matrix is None for matrix in operator.matrices):
            return scan
        axis = operator.coarse.thick_axis
        if axis is not None and operator.matrices[axis] is not None:
            scan = banding.removed(scan, axis)
        start = torch.from_numpy(operator.inverse(scan)).to(self.device).contiguous()[None, None]
        context = Context.of(operator, bool(scan.min() < 0), self.device)
        need = _need(start, operator.noise)

        def restore(box: tiling.Box) -> Tensor:
            return self._residual(start[(..., *box)], context, box).mul_(_spread(need, box))

        tiles = tiling.plan(
            need[0, 0].cpu().numpy() > 0,
            operator.fine.shape,
            self.network.halo,
            self.network.multiple,
            self._budget(),
        )
        hidden = True if self.runtime.quiet or len(tiles) < 2 else None
        residual = tiling.run(restore, tqdm(tiles, unit="tile", leave=False, disable=hidden), start)
        return wrapper.combine(start, residual, wrapper.trust(operator, start), context)[0, 0].cpu().numpy()

    def _budget(self) -> int:
        """The most voxels in a tile."""
        memory = self.runtime.tile_memory
        if self.device.type == "cuda":
            memory = max(memory, torch.cuda.get_device_properties(self.device).total_memory // 4)
        return memory // (self.network.values_per_voxel * device.precision(self.device).itemsize)

    def _residual(self, tile: Tensor, context: Context, box: tiling.Box) -> Tensor:
        sides, multiple = tile.shape[2:], self.network.multiple
        shape = [-(-max(n, MIN_SIDE) // multiple) * multiple for n in sides]
        padding = [p for n, m in zip(sides[::-1], shape[::-1], strict=True) for p in (0, m - n)]
        with device.autocast(self.device):
            outputs = wrapper.residuals(
                self.network, functional.pad(tile, padding, "replicate"), context.tile(box, shape)
            )
        return outputs[0][(..., *map(slice, sides))]


def _need(start: Tensor, noise: float) -> Tensor:
    """How much of the network's residual each cell takes, from 0 in air or where all is flat, to 1."""
    sample = start[..., ::2, ::2, ::2]
    high, low = (functional.max_pool3d(x, CELL // 2, ceil_mode=True) for x in (sample, -sample))
    high, low = (functional.max_pool3d(functional.pad(x, [1] * 6, "replicate"), 3, 1) for x in (high, low))
    need = ((high + low) / FLAT - 1).clamp_(0, 1)
    # Noisy air is cleaned with the rest; left out, it would frame the head in a halo.
    return need if noise else need * (2 * torch.maximum(high, low) / AIR - 1.5).clamp_(0, 1)


def _spread(need: Tensor, box: tiling.Box) -> Tensor:
    """The cells' need at each voxel of `box`: continuous, and zero throughout a cell that has none."""
    cells = [slice(max(s.start // CELL - 1, 0), s.stop // CELL + 2) for s in box]
    weights = functional.interpolate(need[(..., *cells)], scale_factor=CELL, mode="trilinear")
    inner = [
        slice(s.start - c.start * CELL, s.stop - c.start * CELL) for s, c in zip(box, cells, strict=True)
    ]
    return weights[(..., *inner)].sub_(0.75).mul_(4).clamp_(min=0)
