"""What a network may know about the acquisition."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mrsr.image import kernels, separable
from mrsr.image.acquisition import MAX_FACTOR
from mrsr.physics.operators import Acquisition, response

# Where a profile's frequency response is read, in units of the scan's Nyquist frequency.
FREQUENCIES = (0.5, 0.85, 1.3)
CONDITIONS = 3 * (2 + len(FREQUENCIES)) + 2
MAX_NOISE = 0.045  # the most that training draws, and so that networks are told


@dataclass(frozen=True)
class Context:
    """The acquisition of each tile in a batch."""

    projections: list[Tensor]  # an axis each, (batch, n, n): the inverse times the forward matrix
    condition: Tensor  # batch, CONDITIONS: factors, blurs and noise
    # For a denoiser, which has no projections, and whose condition is that of `traits`:
    noise: Tensor | None = None  # batch, 1, x, y, z: the noise's standard deviation

    @classmethod
    def of(cls, operator: Acquisition, signed: bool, device: torch.device) -> "Context":
        """Describe one scan. `signed` says that it has negative values, so its noise is not Rician."""
        projections, condition = [], []
        for at, profile, matrix, inverse in zip(
            operator.samplings, operator.profiles, operator.matrices, operator.inverses, strict=True
        ):
            if matrix is None or inverse is None:
                projections.append(np.eye(at.length))
                condition += [0.0] * (2 + len(FREQUENCIES))
            else:
                projections.append(kernels.without_dust(inverse @ matrix))
                step = min(at.step, MAX_FACTOR)
                condition += [np.log(step), 1 - 1 / step, *2 * response(profile, FREQUENCIES) - 1]
        condition += [
            2 * np.sqrt(min(operator.noise, MAX_NOISE) / MAX_NOISE),
            float(signed and operator.noise > 0),
        ]

        def batched(values: object) -> Tensor:
            return torch.tensor(np.array([values]), dtype=torch.float32, device=device)

        return cls([batched(p) for p in projections], batched(condition))

    @classmethod
    def join(cls, parts: Sequence["Context"]) -> "Context":
        noises = [part.noise for part in parts if part.noise is not None]
        return cls(
            [torch.cat(along) for along in zip(*(part.projections for part in parts), strict=True)],
            torch.cat([part.condition for part in parts]),
            torch.cat(noises) if noises else None,
        )

    def tile(self, box: Sequence[slice], padding: Sequence[tuple[int, int]] = ((0, 0),) * 3) -> "Context":
        """Return the part inside `box`, with `padding` before and after it on each axis."""
        parts = zip(self.projections, box, padding, strict=True)
        return Context(
            [torch.nn.functional.pad(p[:, s, s], ends * 2) for p, s, ends in parts], self.condition
        )

    def sampled(self) -> Tensor:
        """How much more than the average voxel the scanner saw of each: (batch, 1, x, y, z)."""
        steps = self.condition[:, : -2 : 2 + len(FREQUENCIES)].exp()
        x, y, z = (p.diagonal(0, 1, 2) * steps[:, [axis]] - 1 for axis, p in enumerate(self.projections))
        return (x[:, :, None, None] + y[:, None, :, None] + z[:, None, None])[:, None]

    def project(self, image: Tensor) -> Tensor:
        """Return the part of `image` (batch, channel, x, y, z) that the scanner measures."""
        # A lone matrix takes a faster path than a batch of one.
        matrices = [p[:, None] if len(p) > 1 else p[0] for p in self.projections]
        return separable.apply([matrix.to(image.dtype) for matrix in matrices], image)
