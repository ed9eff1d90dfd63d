"""Training pairs: targets scanned, and brought back to their grid, on the training device."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from math import prod

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mrsr.image import separable
from mrsr.neural.data import lesions
from mrsr.neural.data.distributions import Uniform
from mrsr.neural.data.draws import Array, Draws, per_voxel
from mrsr.neural.data.fields import EllipsoidRanges, Ellipsoids, WhiteNoise
from mrsr.neural.data.random_acquisitions import Acquisition, noise_gain
from mrsr.neural.inference import tiling
from mrsr.neural.inference.wrappers import Plain, consistency_weight
from mrsr.neural.networks.conditioning import AcquisitionConditioning, Conditioning
from mrsr.physics import noise


@dataclass(frozen=True)
class Batch:
    """Tensors are (batch, 1, x, y, z)."""

    initial: Tensor
    target: Tensor
    consistency_weight: Tensor
    conditioning: Conditioning
    lesions: Tensor | None = None  # the maps that `lesions.penalised` takes

    @classmethod
    def join(cls, parts: Sequence[Batch]) -> Batch:
        """Join batches that have no lesions."""
        return cls(
            torch.cat([part.initial for part in parts]),
            torch.cat([part.target for part in parts]),
            torch.cat([part.consistency_weight for part in parts]),
            parts[0].conditioning.join([part.conditioning for part in parts]),  # type: ignore[misc]
        )

    def with_lesion_penalty(self, image: Tensor, strength: float) -> Tensor:
        """Magnify the overshoot of painted lesions, by from none (0) to all (1) of the penalty."""
        if self.lesions is None:
            return image
        return image.lerp(lesions.penalised(image, self.lesions), strength)

    def cube(self, corner: Sequence[int], side: int) -> Batch:
        assert isinstance(self.conditioning, AcquisitionConditioning)
        box = [slice(c, c + side) for c in corner]
        initial, target, weight = (
            tiling.inside(x, box).clone() for x in (self.initial, self.target, self.consistency_weight)
        )
        return Batch(initial, target, weight, self.conditioning.tile(box))


@dataclass(frozen=True)
class Matrices:
    """What every patch has: the acquisition, the map to the initial estimate, and the conditioning."""

    forward: list[Array]
    inverse: list[Array]
    projections: list[Array]
    vector: Array
    signed: Array


@dataclass(frozen=True)
class InPlaneFilter:
    matrices: list[Array]

    def __call__(self, images: Tensor) -> Tensor:
        return separable.apply([*self.matrices, None], images)


@dataclass(frozen=True)
class Movement:
    """Moves the even slices one way in plane, and the odd ones another."""

    matrices: list[Array]

    def __call__(self, scans: Tensor) -> Tensor:
        even, odd = separable.apply([*self.matrices, None], torch.stack([scans, scans], 1)).unbind(1)
        even[..., 1::2] = odd[..., 1::2]
        return even


@dataclass(frozen=True)
class Noise:
    white: WhiteNoise
    matrices: list[Array]  # an axis each: they crop, correlate and scale the white noise

    def __call__(self, shape: Sequence[int]) -> Tensor:
        """Return the real and imaginary channels, as (batch, 2, *shape)."""
        along = [matrix[:, None, :n] for matrix, n in zip(self.matrices, shape, strict=True)]
        return separable.apply(along, self.white(along[0].shape[-1]))


@dataclass(frozen=True)
class Mask:
    """An ellipsoid outside which all is zero, as after skull stripping."""

    ellipsoid: Ellipsoids

    @classmethod
    def draw(cls, side: int, radius: Uniform, rng: Generator) -> Mask:
        """`radius` is in sides of the patch."""
        return cls(Ellipsoids.draw(side * radius(rng, 1), side, EllipsoidRanges(), rng))

    @staticmethod
    def of_batch(draws: Draws, targets: Tensor) -> Tensor:
        """The share of each voxel that is kept, which is 1 in patches with no mask."""
        inside = draws[Mask].ellipsoid(targets.shape[-1])[:, 0]
        return torch.ones_like(targets).index_copy_(0, draws.rows(Mask), inside)


class Scanner:
    """One acquisition, with its matrices worked out for any number of patches."""

    def __init__(self, acquisition: Acquisition, wrapper: Plain) -> None:
        self.acquisition, assumed = (
            replace(acquisition, actual=_compact(acquisition.actual)),
            acquisition.assumed,
        )
        conditioning = AcquisitionConditioning.from_operator(assumed, acquisition.signed, torch.device("cpu"))
        (self.is_stack,) = conditioning.is_stack
        self.fixed: list[object] = [
            Matrices(
                self.acquisition.actual,
                _compact(wrapper.initial(assumed).dense(assumed.coarse.shape)),
                _compact([projection[0].numpy() for projection in conditioning.projections]),
                conditioning.vector[0].numpy(),
                acquisition.signed,
            )
        ]
        if acquisition.target_filter:
            self.fixed.append(InPlaneFilter(acquisition.target_filter))
        if acquisition.movement:
            self.fixed.append(Movement(acquisition.movement))

    def draw(self, rng: Generator) -> list[object]:
        """The draws of one patch."""
        if not self.acquisition.noise:
            return self.fixed
        identity = _identity(self.acquisition.assumed.fine.shape[0])
        in_plane = self.acquisition.noise_filter or [identity, identity]
        level = self.acquisition.noise / prod(map(noise_gain, in_plane))
        return [*self.fixed, Noise(WhiteNoise.draw(2, rng), [*in_plane, level * identity])]


def _compact(matrices: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Thousands of scanners are kept, so they hold float32 and share their identity matrices."""
    return [
        _identity(len(m)) if np.array_equal(m, _identity(len(m))) else m.astype(np.float32) for m in matrices
    ]


@cache
def _identity(length: int) -> np.ndarray:
    return np.eye(length, dtype=np.float32)


def scanned(
    targets: Tensor, scanners: Sequence[Scanner], draws: Draws, lesions: Tensor | None = None
) -> Batch:
    """Scan `targets` (batch, x, y, z), each by its scanner, whose draws are among `draws`."""
    matrices = draws[Matrices]
    targets = draws.apply(InPlaneFilter, targets)
    scans = draws.apply(Movement, separable.apply(matrices.forward, targets))
    channels = scans.new_zeros(len(scans), 2, *scans.shape[1:])
    if Noise in draws:
        channels.index_copy_(0, draws.rows(Noise), draws[Noise](scans.shape[1:]))
    scans = with_noise(scans, channels[:, 0], channels[:, 1], matrices.signed)
    if Mask in draws:
        mask = Mask.of_batch(draws, targets)
        scans, targets = scans * (separable.apply(matrices.forward, mask) > 0.5), targets * mask
        lesions = None if lesions is None else lesions * mask.floor()[:, None]
    initial = separable.apply(matrices.inverse, scans)[:, None]
    weights = torch.empty_like(initial)
    for row, (weight, scanner) in enumerate(zip(weights, scanners, strict=True)):
        value = consistency_weight(scanner.acquisition.assumed, partial(initial.select, 0, row))
        weight.copy_(value) if isinstance(value, Tensor) else weight.fill_(value)
    stacks = tuple(scanner.is_stack for scanner in scanners)
    conditioning = AcquisitionConditioning(matrices.vector, matrices.projections, stacks)
    return Batch(initial, targets[:, None], weights, conditioning, lesions)


def with_noise(images: Tensor, real: Tensor, imaginary: Tensor, signed: Tensor) -> Tensor:
    """Add Gaussian noise to the images that are `signed`, and Rician noise to the rest."""
    return torch.where(per_voxel(signed) > 0, images + real, noise.rician(images, real, imaginary))
