"""Acquisition operators: the blur and sampling A that take an image on a fine grid to a scan."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mrsr.image import kernels, prior
from mrsr.image.acquisition import SLICE_KINDS, Profile
from mrsr.image.grid import Grid, Sampling, samplings
from mrsr.image.separable import SeparableMap
from mrsr.physics.profiles import axis_matrix

RIDGE_PER_NOISE_VARIANCE = 16.0  # of the Wiener estimate


class Operator(ABC):
    """A linear map from images to scans."""

    @abstractmethod
    def forward(self, image: np.ndarray) -> np.ndarray:
        """Return A x."""

    @abstractmethod
    def adjoint(self, scan: np.ndarray) -> np.ndarray:
        """Return Aᵀ y."""

    @abstractmethod
    def prox(self, image: np.ndarray, scan: np.ndarray, weight: float) -> np.ndarray:
        """Return the x that minimises ||A x - scan||² + weight ||x - image||².

        `weight` is positive: the larger, the nearer x stays to `image`.
        """


@dataclass(frozen=True, eq=False)
class SeparableOperator(Operator):
    """A scan of `fine` on `coarse`, with a profile an axis. Grids whose axes are not parallel are refused.

    Sample positions come from the two affines, so any factor and any offset works.
    `noise` is the scan's noise as a share of its intensity scale; only `wiener` heeds it.
    """

    fine: Grid
    coarse: Grid
    profiles: Sequence[Profile]
    noise: float = 0.0
    rician: bool = True  # as in `AcquisitionParameters`

    def __post_init__(self) -> None:
        if not self.coarse.is_parallel_to(self.fine):
            raise ValueError("a separable operator needs two grids whose axes are parallel")

    @cached_property
    def samplings(self) -> list[Sampling]:
        return samplings(self.coarse, self.fine)

    @cached_property
    def sampled_axes(self) -> list[int]:
        """The axes along which the scan's voxels are not the image's."""
        return [axis for axis, at in enumerate(self.samplings) if not at.is_identity]

    @property
    def slice_axis(self) -> int | None:
        """The axis across the slices of a 2D scan, if it is being enlarged."""
        sliced = [axis for axis in range(3) if self.profiles[axis].kind in SLICE_KINDS]
        axis = sliced[0] if len(sliced) == 1 else self.coarse.thick_axis
        return axis if axis in self.sampled_axes else None

    @cached_property
    def sampling(self) -> SeparableMap:
        """A itself, which also takes tensors."""
        pairs = zip(self.profiles, self.samplings, strict=True)
        return SeparableMap([None if at.is_identity else axis_matrix(profile, at) for profile, at in pairs])

    @cached_property
    def wiener(self) -> SeparableMap:
        """W, which takes a scan to the best linear estimate of its image."""
        ridge = prior.RIDGE + RIDGE_PER_NOISE_VARIANCE * self.noise**2
        return self.sampling.each(lambda matrix: prior.wiener(matrix, ridge))

    @property
    def projection(self) -> SeparableMap:
        """W A, which keeps the part of an image that the scanner measures."""
        return (self.wiener @ self.sampling).each(kernels.flush_to_zero)

    def forward(self, image: np.ndarray) -> np.ndarray:
        return self.sampling(image)

    def adjoint(self, scan: np.ndarray) -> np.ndarray:
        return self.sampling.transposed(scan)

    def prox(self, image: np.ndarray, scan: np.ndarray, weight: float) -> np.ndarray:
        """An SVD of each axis gives x without iterating."""
        left, gains, right = self._svd
        misfit = left.transposed(scan) - gains * right(image)
        misfit *= gains / (gains**2 + np.float32(weight))
        return image + right.transposed(misfit)

    @cached_property
    def _svd(self) -> tuple[SeparableMap, np.ndarray, SeparableMap]:
        return self.sampling.svd()
