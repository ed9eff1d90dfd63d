"""A checkpoint's network on a device, run over a volume in tiles that fit the memory."""

import logging
from collections.abc import Callable
from math import prod
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from mrsr.neural import device
from mrsr.neural.inference import checkpoint, foreground, tiling
from mrsr.neural.inference.wrappers import WRAPPERS
from mrsr.utils.resources import Budget
from mrsr.utils.runtime import Runtime

log = logging.getLogger(__name__)

WASTEFUL = 4  # times the volume, computed in tiles
MIN_BUDGET = 2**16  # voxels


class TiledNetwork:
    min_side: int  # a thinner tile is padded

    def __init__(self, path: Path, runtime: Runtime, budget: Budget, task: str) -> None:
        self.runtime, self.budget = runtime, budget
        self.device = device.choose(runtime.device)
        metadata, network = checkpoint.load(path, self.device, task)
        self.network, self.wrapper = network.eval(), WRAPPERS[metadata.wrapper]
        self.shrunk = 1  # how many times smaller tiles have had to become

    def over(self, function: Callable[[tiling.Box], Tensor], cells: np.ndarray, like: Tensor) -> Tensor:
        """Blend `function` of each tile, by the foreground weights `cells`. `like` has the result's shape."""

        def weighted(box: tiling.Box) -> Tensor:
            return function(box).mul_(foreground.at_voxels(cells, box, self.device))

        shape = like.shape[2:]
        padding = prod(max(round(self.padded(1) / side), 1) for side in shape)  # of a slab
        while True:
            budget = self._most_voxels() // padding
            tiles = tiling.plan(cells > 0, shape, self.network.halo, self.network.multiple, budget)
            if sum(tile.size for tile in tiles) > WASTEFUL * prod(shape):
                log.warning("so little memory makes the tiles small, and the run several times slower")
            hidden = True if self.runtime.quiet or len(tiles) < 2 else None
            try:
                return tiling.run(weighted, tqdm(tiles, unit="tile", leave=False, disable=hidden), like)
            except torch.OutOfMemoryError:
                # Others may share the GPU, and cuDNN's workspace is not known in advance.
                if budget < MIN_BUDGET:
                    raise
                self.shrunk *= 2

    def padded(self, side: int) -> int:
        """The shortest side that the network takes and that holds this one."""
        return -(-max(side, self.min_side) // self.network.multiple) * self.network.multiple

    def _most_voxels(self) -> int:
        if self.device.type == "cuda":
            # Of the whole, and not of what is free, so that a run repeats.
            memory = torch.cuda.get_device_properties(self.device).total_memory // 4
            memory = min(memory, self.runtime.max_memory or memory)
        else:
            memory = self.budget.tile
        each = self.network.values_per_voxel * device.precision(self.device).itemsize
        return memory // each // self.shrunk
