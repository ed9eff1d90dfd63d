"""What a network is told besides the image: a type for each task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from mrsr.image import separable
from mrsr.image.acquisition import MAX_FACTOR, MAX_NOISE, UNFILTERED_KINDS
from mrsr.physics.operators import SeparableOperator
from mrsr.physics.profiles import response

# Where a profile's frequency response is read, in units of the scan's Nyquist frequency.
FREQUENCIES = (0.5, 0.85, 1.3)
PER_AXIS = 2 + len(FREQUENCIES)
ROUGHNESSES = 6  # of the noise along each axis, then of the anatomy
MAX_IN_PLANE = 2.6  # the factor within a stack's slices
EVERY = slice(None)
WHITE = 1.15  # the roughness of white noise


@dataclass(frozen=True)
class AcquisitionConditioning:
    """For super-resolution: how each tile in a batch was acquired."""

    SIZE: ClassVar[int] = 3 * PER_AXIS + 2
    vector: Tensor  # batch, SIZE: factors, blurs and noise
    projections: list[Tensor]  # an axis each, (batch, n, n): the operator's `projection`
    is_stack: tuple[bool, ...]  # a tile each, and kept on the host: whether it is of thick slices
    axes: tuple[int, ...] = (0, 1, 2)  # along any other, no projection changes anything

    @classmethod
    def from_operator(cls, operator: SeparableOperator, signed: bool, device: torch.device) -> Self:
        """Describe one scan. `signed` says that it has negative values, so its noise is not Rician."""
        vector: list[float] = []
        for at, profile in zip(operator.samplings, operator.profiles, strict=True):
            step = min(at.step, MAX_FACTOR)
            blur = [np.log(step), 1 - 1 / step, *2 * response(profile, FREQUENCIES) - 1]
            vector += [0.0] * PER_AXIS if at.is_identity else blur
        vector += [
            2 * np.sqrt(min(operator.noise, MAX_NOISE) / MAX_NOISE),
            float(signed and operator.noise > 0),
        ]

        def batched(values: object) -> Tensor:
            return torch.tensor(np.array([values]), dtype=torch.float32, device=device)

        projections = [batched(p) for p in operator.projection.dense(operator.fine.shape)]
        return cls(batched(vector), projections, (is_stack(operator),), tuple(operator.sampled_axes or [2]))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        along = zip(*(part.projections for part in parts), strict=True)
        kinds = tuple(kind for part in parts for kind in part.is_stack)
        return cls(torch.cat([part.vector for part in parts]), [torch.cat(each) for each in along], kinds)

    def row(self, number: int) -> Self:
        """That of one tile in the batch."""
        one = slice(number, number + 1)
        return type(self)(self.vector[one], [p[one] for p in self.projections], self.is_stack[one])

    def tile(self, box: Sequence[slice], padding: Sequence[tuple[int, int]] = ((0, 0),) * 3) -> Self:
        """Return the part inside `box`, with `padding` before and after it on each axis."""
        parts = zip(self.projections, box, padding, strict=True)
        return replace(
            self, projections=[torch.nn.functional.pad(p[:, s, s], ends * 2) for p, s, ends in parts]
        )

    def sampled(self) -> Tensor:
        """How much more than the average voxel the scanner saw of each: (batch, 1, x, y, z)."""
        steps = self.vector[:, :-2:PER_AXIS].exp()
        x, y, z = (p.diagonal(0, 1, 2) * steps[:, axis, None] - 1 for axis, p in enumerate(self.projections))
        return (x[:, :, None, None] + y[:, None, :, None] + z[:, None, None])[:, None]

    def project(self, image: Tensor, planes: slice = EVERY) -> Tensor:
        """Return, in those `planes`, the part of `image` (batch, channel, x, y, z) that is measured."""
        # A lone matrix takes a faster path than a batch of one.
        matrices = [(p[:, None] if len(p) > 1 else p[0]).to(image.dtype) for p in self.projections]
        x, y, z = (m if axis in self.axes else None for axis, m in enumerate(matrices))
        if x is None:
            return separable.apply([x, y, z], image[:, :, planes])
        return separable.apply([x[..., planes, :], y, z], image)


@dataclass(frozen=True)
class NoiseConditioning:
    """For denoising: the noise map, and facts of the whole scan that convolutions could not work out."""

    SIZE: ClassVar[int] = 2 + ROUGHNESSES
    vector: Tensor  # batch, SIZE
    noise: Tensor  # batch, 1, x, y, z: the noise's standard deviation

    @classmethod
    def from_estimates(cls, rician: Tensor, level: Tensor, roughnesses: Tensor, noise: Tensor) -> Self:
        """`level` is the typical one in the map `noise`, on the unit intensity scale."""
        of_noise, of_anatomy = roughnesses.chunk(2, 1)
        columns = [rician[:, None], log_noise(level)[:, None] + 3, 3 * (WHITE - of_noise), 2.5 * of_anatomy]
        return cls(torch.cat(columns, 1), noise)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(torch.cat([part.vector for part in parts]), torch.cat([part.noise for part in parts]))

    @property
    def rician(self) -> Tensor:
        return self.vector[:, 0]

    @property
    def roughnesses(self) -> Tensor:
        return torch.cat([WHITE - self.vector[:, 2:5] / 3, self.vector[:, 5:] / 2.5], 1)


Conditioning = AcquisitionConditioning | NoiseConditioning


def is_stack(operator: SeparableOperator) -> bool:
    """Whether the scan is coarse along one axis, and at most a little coarse, but not blurred, in plane."""
    in_plane = [axis for axis in operator.sampled_axes if axis != operator.slice_axis]
    if operator.slice_axis is None:
        return len(in_plane) < 2
    return all(
        operator.profiles[axis].kind in ("kspace", *UNFILTERED_KINDS)
        and operator.samplings[axis].step < MAX_IN_PLANE
        for axis in in_plane
    )


def roughness(image: Tensor) -> Tensor:
    """Along each axis, the log of the size of third differences over that of first ones."""
    first, third = (torch.stack([image.diff(n, axis).abs().mean() for axis in range(3)]) for n in (1, 3))
    return (third / (first + 1e-6)).clamp(min=0.3).log()


def log_noise(level: Tensor) -> Tensor:
    """Held near the range of training; far outside it a network's output explodes."""
    return level.clamp(1e-3, 0.5).log_()
