"""Training pairs: a target scanned, and brought back to its grid, on the training device."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from numpy.random import Generator
from torch import Tensor

from mrsr.image import separable
from mrsr.neural import filters
from mrsr.neural.data import augmentation
from mrsr.neural.data.random_acquisitions import Draw
from mrsr.neural.inference import tiling
from mrsr.neural.inference.wrappers import Plain, trust
from mrsr.neural.networks.conditioning import Context

OVERSHOOT = 9.0


@dataclass(frozen=True)
class Batch:
    """Tensors are (batch, 1, x, y, z)."""

    start: Tensor
    target: Tensor
    trust: Tensor
    context: Context
    shapes: Tensor | None = None  # the map of `targets.varied`, fainter early in a run

    @classmethod
    def join(cls, parts: Sequence["Batch"]) -> "Batch":
        shapes = [part.shapes for part in parts if part.shapes is not None]
        return cls(
            torch.cat([part.start for part in parts]),
            torch.cat([part.target for part in parts]),
            torch.cat([part.trust for part in parts]),
            Context.join([part.context for part in parts]),
            torch.cat(shapes) if shapes else None,
        )

    def stressed(self, image: Tensor) -> Tensor:
        """Magnify the error where a painted shape has too much contrast, so that lesions do not overshoot."""
        if self.shapes is None:
            return image
        return image + OVERSHOOT * self.shapes * (self.shapes * (image - self.target)).relu()

    def cube(self, corner: Sequence[int], side: int) -> "Batch":
        box = [slice(c, c + side) for c in corner]
        start, target, trusted = (
            tiling.inside(x, box).clone() for x in (self.start, self.target, self.trust)
        )
        return Batch(start, target, trusted, self.context.tile(box))


class Scanner:
    """Scans targets by one acquisition."""

    def __init__(self, draw: Draw, wrapper: Plain, device: torch.device) -> None:
        self.draw = draw
        self.forward = filters.placed(draw.matrices, device)
        self.inverse = filters.placed(wrapper.start(draw.told), device)
        self.context = Context.of(draw.told, draw.signed, device)

    def pair(self, target: Tensor, rng: Generator, stripped: bool = False) -> Batch:
        """With `stripped`, mask the scan once made: skull stripping leaves an edge that no blur explains."""
        scan = separable.apply(self.forward, target)
        if self.draw.noise:
            real, imaginary = torch.from_numpy(rng.normal(0, self.draw.noise, (2, *scan.shape))).to(scan)
            scan = scan + real if self.draw.signed else torch.hypot(scan + real, imaginary)
        scan = scan if self.draw.signed else scan.abs()
        if stripped:
            mask = augmentation.ellipsoid(target, rng.uniform(0.55, 0.9) * len(target), rng)
            scan, target = scan * (separable.apply(self.forward, mask) > 0.5), target * mask
        start = separable.apply(self.inverse, scan)[None, None]
        trusted = trust(self.draw.told, lambda: start) * torch.ones_like(start)
        return Batch(start, target[None, None], trusted, self.context)
