"""Training pairs: a target scanned, and brought back to its grid, on the training device."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from numpy.random import Generator
from torch import Tensor

from mrsr.core import separable
from mrsr.neural import targets, tiling
from mrsr.neural.acquisitions import Draw
from mrsr.neural.context import Context
from mrsr.neural.wrapper import Plain, trust


@dataclass(frozen=True)
class Batch:
    """Tensors are (batch, 1, x, y, z)."""

    start: Tensor
    target: Tensor
    trust: Tensor
    context: Context

    @classmethod
    def join(cls, parts: Sequence["Batch"]) -> "Batch":
        return cls(
            torch.cat([part.start for part in parts]),
            torch.cat([part.target for part in parts]),
            torch.cat([part.trust for part in parts]),
            Context.join([part.context for part in parts]),
        )

    def cube(self, corner: Sequence[int], side: int) -> "Batch":
        box = [slice(c, c + side) for c in corner]
        start, target, trusted = (
            tiling.inside(x, box).clone() for x in (self.start, self.target, self.trust)
        )
        return Batch(start, target, trusted, self.context.tile(box))


class Scanner:
    """Scans targets by one acquisition."""

    def __init__(self, draw: Draw, wrapper: Plain, device: torch.device) -> None:
        def on_device(matrices: separable.Matrices) -> list[Tensor | None]:
            return [m if m is None else torch.from_numpy(m).to(device, torch.float32) for m in matrices]

        self.draw = draw
        self.forward, self.inverse = on_device(draw.matrices), on_device(wrapper.start(draw.told))
        self.context = Context.of(draw.told, draw.signed, device)

    def pair(self, target: Tensor, rng: Generator, stripped: bool = False) -> Batch:
        """With `stripped`, mask the scan once made: skull stripping leaves an edge that no blur explains."""
        scan = separable.apply(self.forward, target)
        if self.draw.noise:
            real, imaginary = torch.from_numpy(rng.normal(0, self.draw.noise, (2, *scan.shape))).to(scan)
            scan = scan + real if self.draw.signed else torch.hypot(scan + real, imaginary)
        scan = scan if self.draw.signed else scan.abs()
        if stripped:
            mask = targets.ellipsoid(target, rng.uniform(0.55, 0.9) * len(target), rng)
            scan, target = scan * (separable.apply(self.forward, mask) > 0.5), target * mask
        start = separable.apply(self.inverse, scan)[None, None]
        return Batch(
            start, target[None, None], trust(self.draw.told, start) * torch.ones_like(start), self.context
        )
