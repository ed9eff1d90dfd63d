"""What a network may know about the acquisition."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mrsr.core import kernels, separable
from mrsr.core.acquisition import Acquisition, response

# Where a profile's frequency response is read, in units of the scan's Nyquist frequency.
FREQUENCIES = (0.5, 0.85, 1.3)
CONDITIONS = 3 * (2 + len(FREQUENCIES)) + 2
# The largest step and noise that training draws; networks are told no more than these.
MAX_STEP, MAX_NOISE = 8.0, 0.045


@dataclass(frozen=True)
class Context:
    """The acquisition of each tile in a batch."""

    projections: list[Tensor]  # an axis each, (batch, n, n): the inverse times the forward matrix
    condition: Tensor  # batch, CONDITIONS: factors, blurs and noise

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
                step = min(at.step, MAX_STEP)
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
        return cls(
            [torch.cat([part.projections[axis] for part in parts]) for axis in range(3)],
            torch.cat([part.condition for part in parts]),
        )

    def tile(self, box: Sequence[slice], shape: Sequence[int]) -> "Context":
        """Return the part inside `box`, padded at the far end to `shape`."""
        pad = torch.nn.functional.pad
        extra = [n - (s.stop - s.start) for n, s in zip(shape, box, strict=True)]
        return Context(
            [pad(p[:, s, s], (0, e, 0, e)) for p, s, e in zip(self.projections, box, extra, strict=True)],
            self.condition,
        )

    def project(self, image: Tensor) -> Tensor:
        """Return the part of `image` (batch, channel, x, y, z) that the scanner measures."""
        # A lone matrix takes a faster path than a batch of one.
        matrices = [p[:, None] if len(p) > 1 else p[0] for p in self.projections]
        return separable.apply([matrix.to(image.dtype) for matrix in matrices], image)
