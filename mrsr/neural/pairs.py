"""Training pairs, made on the fly and on the training device."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mrsr.core import separable
from mrsr.neural import acquisitions, targets, wrapper
from mrsr.neural.context import Context
from mrsr.neural.scans import Scan

# Acquisitions are drawn from a fixed list, since making their matrices takes longer than using them.
ACQUISITIONS = 4096
STRIPPED = 0.025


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


class Scanner:
    """Scans patches by one drawn acquisition."""

    def __init__(self, draw: acquisitions.Draw, device: torch.device) -> None:
        def on_device(matrices: separable.Matrices) -> list[Tensor | None]:
            return [m if m is None else torch.from_numpy(m).to(device, torch.float32) for m in matrices]

        self.draw = draw
        self.forward, self.inverse = on_device(draw.matrices), on_device(draw.told.inverses)
        self.context = Context.of(draw.told, draw.signed, device)

    def pair(self, target: Tensor, rng: Generator) -> Batch:
        scan = separable.apply(self.forward, target)
        if self.draw.noise:
            real, imaginary = torch.from_numpy(rng.normal(0, self.draw.noise, (2, *scan.shape))).to(scan)
            scan = scan + real if self.draw.signed else torch.hypot(scan + real, imaginary)
        scan = scan if self.draw.signed else scan.abs()
        if rng.random() < STRIPPED:
            scan, target = self._stripped(scan, target, rng)
        start = separable.apply(self.inverse, scan)[None, None]
        trust = wrapper.trust(self.draw.told, start) * torch.ones_like(start)
        return Batch(start, target[None, None], trust, self.context)

    def _stripped(self, scan: Tensor, target: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
        """Mask the scan after it was made, as skull stripping does. No blur explains the edge that leaves."""
        mask = targets.ellipsoid(target, rng.uniform(0.55, 0.9) * len(target), rng)
        return scan * (separable.apply(self.forward, mask) > 0.5), target * mask


class Pairs:
    """The default recipe's pairs: each patch is a small scan of its own, by a random acquisition."""

    def __init__(self, side: int, seed: int, device: torch.device) -> None:
        self.side, self.seed, self.device = side, seed, device
        self.scanners: dict[int, Scanner] = {}

    def make(self, scan: Scan, rng: Generator, augment: bool) -> Batch:
        index = int(rng.integers(ACQUISITIONS))
        if index not in self.scanners:
            draw = acquisitions.draw(self.side, np.random.default_rng([self.seed, index]))
            self.scanners[index] = Scanner(draw, self.device)
        target = (targets.varied if augment else targets.plain)(scan, self.side, rng)
        return self.scanners[index].pair(target, rng)
