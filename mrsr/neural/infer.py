"""A trained network as a solver: a scan and its acquisition in, the restored image out."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mrsr.core import banding, separable
from mrsr.core.acquisition import Acquisition
from mrsr.core.runtime import Runtime
from mrsr.neural import device, need, tiling
from mrsr.neural.context import Context
from mrsr.neural.tiled import Tiled
from mrsr.neural.wrapper import Residual, trust

MIN_SIDE = 12  # a thinner tile is padded


class Model(Tiled):
    def __init__(self, path: Path, runtime: Runtime) -> None:
        super().__init__(path, runtime, "super-resolve")
        self.shift = [0, 0, 0]  # voxels by which the image is moved against the network's pooling

    def __call__(self, scan: np.ndarray, operator: Acquisition) -> np.ndarray:
        return Problem(self, scan, operator).solve()[0, 0].cpu().numpy()


class Problem:
    """One scan, made ready on the model's device for any number of passes."""

    @device.memory_errors()
    def __init__(self, model: Model, scan: np.ndarray, operator: Acquisition) -> None:
        self.model, self.operator = model, operator
        residual = isinstance(model.wrapper, Residual)
        if residual and operator.slice_axis is not None:
            scan = banding.removed(scan, operator.slice_axis)
        start = separable.apply(model.wrapper.start(operator), scan)
        # Only a residual can be left out where there is nothing to restore.
        self.cells = need.of(start, operator.noise) if residual else need.everywhere(start)
        self.start = torch.from_numpy(start).to(model.device).contiguous()[None, None]
        self.context = Context.of(operator, bool(scan.min() < 0), model.device)

    @torch.inference_mode()
    @device.memory_errors()
    def solve(self) -> Tensor:
        """Return (1, 1, x, y, z); or a second channel too, the error, from a network set `with_error`."""
        model, start = self.model, self.start
        like = start.expand(1, 1 + model.network.with_error, -1, -1, -1)
        result = model.over(self._outputs, self.cells, like)
        image = model.wrapper.finish(start, result[:, :1], trust(self.operator, start), self.context)
        if not model.network.with_error:
            return image
        result[:, :1] = image
        return result

    def _outputs(self, box: tiling.Box) -> Tensor:
        network, tile = self.model.network, tiling.inside(self.start, box)
        padding, inner = [], []
        for axis, (side, before) in enumerate(zip(tile.shape[2:], self.model.shift, strict=True), 2):
            after = -(-max(before + side, MIN_SIDE) // network.multiple) * network.multiple - before - side
            if before or after:
                first, last = tile.narrow(axis, 0, 1), tile.narrow(axis, -1, 1)
                tile = torch.cat([*[first] * before, tile, *[last] * after], axis)
            padding.append((before, after))
            inner.append(slice(before, before + side))
        output, *more = self.model.wrapper.run(network, tile.contiguous(), self.context.tile(box, padding))
        output = torch.cat([output, more[0].exp_()], 1) if network.with_error else output
        return tiling.inside(output, inner)
