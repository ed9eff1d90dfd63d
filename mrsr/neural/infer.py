"""A trained network as a solver: a scan and its acquisition in, the restored image out."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from mrsr.core import banding, separable
from mrsr.core.acquisition import Acquisition
from mrsr.core.runtime import Runtime
from mrsr.neural import checkpoint, device, need, tiling
from mrsr.neural.context import Context
from mrsr.neural.wrapper import WRAPPERS, Residual, trust

MIN_SIDE = 12  # a thinner tile is padded


class Model:
    def __init__(self, path: Path, runtime: Runtime) -> None:
        self.runtime = runtime
        self.device = device.choose(runtime.device)
        card, network = checkpoint.load(path, self.device)
        self.network, self.wrapper = network.eval(), WRAPPERS[card.wrapper]

    @torch.inference_mode()
    @device.memory_errors()
    def __call__(self, scan: np.ndarray, operator: Acquisition) -> np.ndarray:
        if all(matrix is None for matrix in operator.matrices):
            return scan
        residual = isinstance(self.wrapper, Residual)
        if residual and operator.slice_axis is not None:
            scan = banding.removed(scan, operator.slice_axis)
        start = separable.apply(self.wrapper.start(operator), scan)
        # Only a residual can be left out where there is nothing to restore.
        cells = need.of(start, operator.noise) if residual else need.everywhere(start)
        image = torch.from_numpy(start).to(self.device).contiguous()[None, None]
        context = Context.of(operator, bool(scan.min() < 0), self.device)

        def restore(box: tiling.Box) -> Tensor:
            return self._output(tiling.inside(image, box), context, box).mul_(
                need.spread(cells, box, self.device)
            )

        tiles = tiling.plan(cells > 0, start.shape, self.network.halo, self.network.multiple, self._budget())
        hidden = True if self.runtime.quiet or len(tiles) < 2 else None
        output = tiling.run(restore, tqdm(tiles, unit="tile", leave=False, disable=hidden), image)
        return self.wrapper.finish(image, output, trust(operator, image), context)[0, 0].cpu().numpy()

    def _budget(self) -> int:
        """The most voxels in a tile."""
        memory = self.runtime.tile_memory
        if self.device.type == "cuda":
            memory = torch.cuda.get_device_properties(self.device).total_memory // 4
        return memory // (self.network.values_per_voxel * device.precision(self.device).itemsize)

    def _output(self, tile: Tensor, context: Context, box: tiling.Box) -> Tensor:
        sides, multiple = tile.shape[2:], self.network.multiple
        shape = [-(-max(n, MIN_SIDE) // multiple) * multiple for n in sides]
        for axis, (side, padded) in enumerate(zip(sides, shape, strict=True), 2):
            if padded > side:
                tile = torch.cat([tile, *[tile.narrow(axis, -1, 1)] * (padded - side)], axis)
        output = self.wrapper.run(self.network, tile.contiguous(), context.tile(box, shape))[0]
        return tiling.inside(output, map(slice, sides))
