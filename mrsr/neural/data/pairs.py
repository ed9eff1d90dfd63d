"""Training pairs: a target scanned, and brought back to its grid, on the training device."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from numpy.random import Generator
from torch import Tensor

from mrsr.neural.data import augmentation
from mrsr.neural.data.random_acquisitions import Draw
from mrsr.neural.inference import tiling
from mrsr.neural.inference.wrappers import Plain, consistency_weight
from mrsr.neural.networks.conditioning import AcquisitionConditioning, Conditioning

OVERSHOOT = 9.0


@dataclass(frozen=True)
class Batch:
    """Tensors are (batch, 1, x, y, z)."""

    initial: Tensor
    target: Tensor
    consistency_weight: Tensor
    conditioning: Conditioning
    shapes: Tensor | None = None  # the map of `augmentation.augmented`, fainter early in a run

    @classmethod
    def join(cls, parts: Sequence["Batch"]) -> "Batch":
        shapes = [part.shapes for part in parts if part.shapes is not None]
        return cls(
            torch.cat([part.initial for part in parts]),
            torch.cat([part.target for part in parts]),
            torch.cat([part.consistency_weight for part in parts]),
            parts[0].conditioning.join([part.conditioning for part in parts]),  # type: ignore[misc]
            torch.cat(shapes) if shapes else None,
        )

    def with_overshoot_penalty(self, image: Tensor) -> Tensor:
        """Magnify the error where a painted shape has too much contrast, so that lesions do not overshoot."""
        if self.shapes is None:
            return image
        return image + OVERSHOOT * self.shapes * (self.shapes * (image - self.target)).relu()

    def cube(self, corner: Sequence[int], side: int) -> "Batch":
        assert isinstance(self.conditioning, AcquisitionConditioning)
        box = [slice(c, c + side) for c in corner]
        initial, target, weight = (
            tiling.inside(x, box).clone() for x in (self.initial, self.target, self.consistency_weight)
        )
        return Batch(initial, target, weight, self.conditioning.tile(box))


class Scanner:
    """Scans targets by one acquisition."""

    def __init__(self, draw: Draw, wrapper: Plain, device: torch.device) -> None:
        self.draw = draw
        self.forward = draw.actual
        self.inverse = wrapper.initial(draw.assumed)
        self.conditioning = AcquisitionConditioning.from_operator(draw.assumed, draw.signed, device)

    def pair(self, target: Tensor, rng: Generator, stripped: bool = False) -> Batch:
        """With `stripped`, mask the scan once made: skull stripping leaves an edge that no blur explains."""
        scan = self.forward(target)
        if self.draw.noise:
            real, imaginary = torch.from_numpy(rng.normal(0, self.draw.noise, (2, *scan.shape))).to(scan)
            scan = scan + real if self.draw.signed else torch.hypot(scan + real, imaginary)
        scan = scan if self.draw.signed else scan.abs()
        if stripped:
            mask = augmentation.ellipsoid(target, rng.uniform(0.55, 0.9) * len(target), rng)
            scan, target = scan * (self.forward(mask) > 0.5), target * mask
        initial = self.inverse(scan)[None, None]
        weight = consistency_weight(self.draw.assumed, lambda: initial) * torch.ones_like(initial)
        return Batch(initial, target[None, None], weight, self.conditioning)
