"""A checkpoint's network on a device, run over a volume in tiles that fit the memory."""

import logging
from collections.abc import Callable
from math import prod
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mrsr.neural import device, int8
from mrsr.neural.inference import checkpoint, foreground, tiling
from mrsr.neural.inference.wrappers import WRAPPERS
from mrsr.neural.networks.conditioning import Conditioning
from mrsr.utils.progress import bar
from mrsr.utils.resources import LEAST_TILE, TILE_COPIES, Budget, return_freed_memory
from mrsr.utils.runtime import Runtime

log = logging.getLogger(__name__)

WASTEFUL = 4  # times the volume, computed in tiles
MAX_ELEMENTS = 2**31 - 1  # of a tensor, in cuDNN, in MPS and in several of torch's own kernels


class TiledNetwork:
    min_side: int  # a thinner tile is padded

    @device.memory_errors()
    def __init__(self, path: Path, runtime: Runtime, budget: Budget, task: str) -> None:
        self.runtime, self.budget = runtime, budget
        self.device = device.choose(runtime.device)
        metadata, network = checkpoint.load(path, self.device, task)
        self.network, self.wrapper = network.eval(), WRAPPERS[metadata.wrapper]
        budget.keep("torch", device.TORCH_MEMORY + TILE_COPIES * LEAST_TILE)
        # The weights are held twice: as they are loaded, and as the convolutions take them.
        budget.keep(str(path), 2 * sum(weight.nbytes for weight in network.parameters()))

    def over(self, function: Callable[[tiling.Box], Tensor], cells: np.ndarray, like: Tensor) -> Tensor:
        """Blend `function` of each tile, by the foreground weights `cells`. `like` has the result's shape."""

        def weighted(box: tiling.Box) -> Tensor:
            return function(box).mul_(foreground.at_voxels(cells, box, self.device))

        shape = like.shape[2:]
        padding = prod(max(round(self.padded(1) / side), 1) for side in shape)  # of a slab
        budget = self._most_voxels() // padding
        return_freed_memory()
        while True:
            tiles = tiling.plan(cells > 0, shape, self.network.halo, self.network.multiple, budget)
            if sum(tile.size for tile in tiles) > WASTEFUL * prod(shape):
                log.warning("so little memory makes the tiles small, and the run several times slower")
            hidden = self.runtime.quiet or len(tiles) < 2
            try:
                return tiling.run(weighted, bar(tiles, unit="tile", quiet=hidden), like)
            except (RuntimeError, MemoryError) as error:
                # Others may share the GPU, and cuDNN's workspace is not known in advance.
                largest = max((tile.size for tile in tiles), default=0)
                # Tiles past the budget are the smallest that there can be.
                if not device.is_out_of_memory(error) or not 0 < largest <= budget:
                    raise
            log.warning("out of memory; trying again with smaller tiles")
            budget = largest // 2
            torch.cuda.empty_cache()  # cuBLAS and cuDNN allocate outside torch's cache

    def run(self, tile: Tensor, conditioning: Conditioning, with_error: bool = False) -> list[Tensor]:
        with int8.convolutions(tile, self.network.int8_inputs):
            return self.wrapper.run(self.network, tile.contiguous(), conditioning, with_error)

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
        values = min(memory // device.precision(self.device).itemsize, MAX_ELEMENTS)
        return values // self.network.values_per_voxel
