"""A trained network as a solver: a scan and its acquisition in, the restored image out."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mrsr.image import separable
from mrsr.neural import device
from mrsr.neural.inference import fading, foreground, tiling, typical_error
from mrsr.neural.inference.model import TiledNetwork
from mrsr.neural.inference.wrappers import GAIN, DataConsistent, consistency_weight
from mrsr.neural.networks.conditioning import AcquisitionConditioning
from mrsr.physics import banding
from mrsr.physics.operators import SeparableOperator
from mrsr.utils.resources import Budget
from mrsr.utils.runtime import Runtime


class SuperResolutionNetwork(TiledNetwork):
    min_side = 12

    def __init__(self, path: Path, runtime: Runtime, budget: Budget) -> None:
        super().__init__(path, runtime, budget, "super-resolve")

    def __call__(
        self, scan: np.ndarray, operator: SeparableOperator, shift: Sequence[int] = (0, 0, 0)
    ) -> np.ndarray:
        return PreparedScan(self, scan, operator).solve(shift=shift)[0, 0].cpu().numpy()

    def with_typical_error(
        self, scan: np.ndarray, operator: SeparableOperator
    ) -> tuple[np.ndarray, float | None]:
        """The same image; and if the network predicts its error, the root mean square of that in tissue."""
        prepared = PreparedScan(self, scan, operator)
        image = prepared.solve()[0, 0].cpu().numpy()
        if not self.network.predicts_error():
            return image, None
        return image, typical_error.estimate(prepared.sample, image, prepared.error_in)


class PreparedScan:
    """One scan, made ready on the model's device for any number of passes."""

    @device.memory_errors()
    def __init__(self, model: SuperResolutionNetwork, scan: np.ndarray, operator: SeparableOperator) -> None:
        self.model, self.operator = model, operator
        self.residual = isinstance(model.wrapper, DataConsistent)
        if self.residual and operator.slice_axis is not None:
            scan = banding.removed(scan, operator.slice_axis)
        self.signed = bool(scan.min() < 0) or not operator.rician
        self.scan = torch.from_numpy(scan).to(model.device).contiguous()
        self.to_initial = model.wrapper.initial(operator)
        self.sample = sample = self._initial(foreground.SAMPLE).cpu().numpy()
        # Only a residual can be left out where there is nothing to restore.
        self.cells = (
            foreground.weights(sample, operator.noise) if self.residual else foreground.everywhere(sample)
        )
        self.conditioning = AcquisitionConditioning.from_operator(operator, self.signed, model.device)

    @torch.inference_mode()
    @device.memory_errors()
    def solve(self, with_error: bool = False, shift: Sequence[int] = (0, 0, 0)) -> Tensor:
        """Return the image as (1, 1, x, y, z). `with_error`, a second channel holds its predicted error.

        `shift` moves the image against the network's pooling, by that many voxels.
        """
        shape = 1, 1 + with_error, *self.operator.fine.shape
        result = self.model.over(
            partial(self._outputs, with_error, shift), self.cells, self.scan.new_empty(()).expand(shape)
        )
        if self.residual:
            self._make_consistent(result[0, 0])
            if self.operator.noise:
                fading.undo(result[0, 0], self.scan, self.operator, self.signed)
        return result

    @torch.inference_mode()
    @device.memory_errors()
    def error_in(self, box: tiling.Box) -> np.ndarray:
        """The predicted error of one tile, run by itself."""
        return self._outputs(True, (0, 0, 0), box)[0, 1].cpu().numpy()

    def _initial(self, box: tiling.Box) -> Tensor:
        return self.to_initial(self.scan, box)

    def _make_consistent(self, output: Tensor) -> None:
        """`DataConsistent.to_image` in place, as x = r + W (y - A (weight * r)), with no second volume."""
        operator, boxes = self.operator, list(separable.slabs(output.shape))
        weighted = (
            output[box].div_(GAIN) * consistency_weight(operator, partial(self._initial, box))
            for box in boxes
        )
        unexplained = operator.sampling.from_slabs(weighted, torch.cat).neg_().add_(self.scan)
        for box in boxes:
            output[box].add_(operator.wiener(unexplained, box))

    def _outputs(self, with_error: bool, shift: Sequence[int], box: tiling.Box) -> Tensor:
        tile = self._initial(box)[None, None]
        padding, inner = [], []
        for axis, (side, before) in enumerate(zip(tile.shape[2:], shift, strict=True), 2):
            after = self.model.padded(before + side) - before - side
            if before or after:
                first, last = tile.narrow(axis, 0, 1), tile.narrow(axis, -1, 1)
                tile = torch.cat([*[first] * before, tile, *[last] * after], axis)
            padding.append((before, after))
            inner.append(slice(before, before + side))
        output, *more = self.model.run(tile, self.conditioning.tile(box, padding), with_error)
        output = torch.cat([output, more[0].exp_()], 1) if with_error else output
        return tiling.inside(output, inner)
