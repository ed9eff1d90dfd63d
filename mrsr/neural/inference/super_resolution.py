"""A trained network as a solver: a scan and its acquisition in, the restored image out."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mrsr.image import separable
from mrsr.neural import device, filters
from mrsr.neural.inference import foreground, tiling
from mrsr.neural.inference.model import Tiled
from mrsr.neural.inference.wrappers import GAIN, Residual, trust
from mrsr.neural.networks.conditioning import Context
from mrsr.physics import banding
from mrsr.physics.operators import Acquisition
from mrsr.utils.resources import Budget
from mrsr.utils.runtime import Runtime


class Model(Tiled):
    min_side = 12

    def __init__(self, path: Path, runtime: Runtime, budget: Budget) -> None:
        super().__init__(path, runtime, budget, "super-resolve")
        self.shift = [0, 0, 0]  # voxels by which the image is moved against the network's pooling

    def __call__(self, scan: np.ndarray, operator: Acquisition) -> np.ndarray:
        return Problem(self, scan, operator).solve()[0, 0].cpu().numpy()


class Problem:
    """One scan, made ready on the model's device for any number of passes."""

    @device.memory_errors()
    def __init__(self, model: Model, scan: np.ndarray, operator: Acquisition) -> None:
        self.model, self.operator = model, operator
        self.residual = isinstance(model.wrapper, Residual)
        if self.residual and operator.slice_axis is not None:
            scan = banding.removed(scan, operator.slice_axis)
        self.scan = torch.from_numpy(scan).to(model.device).contiguous()
        self.inverses = filters.placed(model.wrapper.start(operator), model.device)
        sample = self._start(foreground.SAMPLE).cpu().numpy()
        # Only a residual can be left out where there is nothing to restore.
        self.cells = foreground.of(sample, operator.noise) if self.residual else foreground.everywhere(sample)
        self.context = Context.of(operator, bool(scan.min() < 0), model.device)

    @torch.inference_mode()
    @device.memory_errors()
    def solve(self) -> Tensor:
        """Return (1, 1, x, y, z); or a second channel too, the error, from a network set `with_error`."""
        shape = 1, 1 + self.model.network.with_error, *self.operator.fine.shape
        result = self.model.over(self._outputs, self.cells, self.scan.new_empty(()).expand(shape))
        if self.residual:
            self._finish(result[0, 0])
        return result

    def _start(self, box: tiling.Box) -> Tensor:
        return separable.part(self.inverses, self.scan, box)

    def _finish(self, output: Tensor) -> None:
        """`Residual.finish` in place, as x = r + W (y - A (trust * r)), which needs no second volume."""
        first, *others = filters.placed(self.operator.matrices, output.device)
        seen = output.new_empty(len(output), *self.scan.shape[1:])
        for box in separable.slabs(output.shape):
            trusted = output[box].div_(GAIN) * trust(self.operator, partial(self._start, box))
            seen[box] = separable.apply([None, *others], trusted)
        unexplained = separable.apply([first, None, None], seen).neg_().add_(self.scan)
        for box in separable.slabs(output.shape):
            output[box].add_(separable.part(self.inverses, unexplained, box))

    def _outputs(self, box: tiling.Box) -> Tensor:
        network, tile = self.model.network, self._start(box)[None, None]
        padding, inner = [], []
        for axis, (side, before) in enumerate(zip(tile.shape[2:], self.model.shift, strict=True), 2):
            after = self.model.padded(before + side) - before - side
            if before or after:
                first, last = tile.narrow(axis, 0, 1), tile.narrow(axis, -1, 1)
                tile = torch.cat([*[first] * before, tile, *[last] * after], axis)
            padding.append((before, after))
            inner.append(slice(before, before + side))
        output, *more = self.model.wrapper.run(network, tile.contiguous(), self.context.tile(box, padding))
        output = torch.cat([output, more[0].exp_()], 1) if network.with_error else output
        return tiling.inside(output, inner)
