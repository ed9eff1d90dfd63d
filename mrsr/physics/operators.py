"""The acquisition operator A: blur and sampling from a fine grid to a coarse one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from mrsr.image import kernels, separable
from mrsr.image.acquisition import SLICE_KINDS, Profile
from mrsr.image.grid import Grid, Sampling, samplings

# The prior of the linear inverse: voxels k apart along an axis correlate by CORRELATION ** k.
CORRELATION = 0.92
RIDGE = 1e-4
RIDGE_PER_NOISE_VARIANCE = 16.0


def axis_matrix(profile: Profile, at: Sampling) -> np.ndarray:
    """Return A along one axis."""
    width = profile.thickness * at.step
    match profile.kind:
        case "fsl":
            return kernels.fsl(at)
        case "kspace":
            return kernels.fourier(at, profile.wraps)
        case "point":
            return kernels.spline(at)
        case "gaussian":
            return kernels.gaussian(at, width * kernels.FWHM_TO_SIGMA)
        case _:
            return kernels.box(at, width)


@lru_cache(1024)
def response(profile: Profile, frequencies: tuple[float, ...]) -> np.ndarray:
    """Return the profile's gain at `frequencies`, in units of the scan's Nyquist frequency."""
    at = Sampling(length=160, count=40, first=0, step=4)
    waves = np.exp(1j * np.pi / at.step * np.outer(np.arange(at.length), frequencies))
    return np.abs(axis_matrix(Profile(profile.kind, profile.thickness), at)[at.count // 2] @ waves)


def _prior(length: int) -> np.ndarray:
    index = np.arange(length)
    # The constant leaves the mean free, so that nothing fades towards zero past the last sample.
    return CORRELATION ** np.abs(index[:, None] - index) + 100


def _wiener(matrix: np.ndarray, ridge: float) -> np.ndarray:
    spread = matrix @ _prior(matrix.shape[1])
    inverse = np.linalg.solve(spread @ matrix.T + ridge * np.eye(len(matrix)), spread).T
    return kernels.without_dust(inverse / inverse.sum(axis=1, keepdims=True))


def wraps(scan: np.ndarray, axis: int, at: Sampling) -> bool:
    """Whether the scan is likelier as periodic truncated k-space along `axis` than as mirrored.

    Assuming the wrong one would draw ringing along the faces of the volume.
    """
    lines = np.moveaxis(scan, axis, -1)[::3, ::3].reshape(-1, at.count).astype(np.float64)
    gram = lines.T @ lines

    def surprise(periodic: bool) -> float:
        matrix = kernels.fourier(at, periodic)
        covariance = matrix @ _prior(at.length) @ matrix.T + RIDGE * np.eye(at.count)
        energy = np.trace(np.linalg.solve(covariance, gram))
        return at.count * np.log(max(energy, 1e-300)) + np.linalg.slogdet(covariance)[1]

    return surprise(True) < surprise(False)


@dataclass(frozen=True, eq=False)
class Acquisition:
    """A scan of `fine` on `coarse`, with a profile an axis. The grids' axes are parallel.

    Sample positions come from the two affines, so any factor and any offset works.
    `noise` is the scan's noise as a share of its intensity scale; only the inverse heeds it.
    """

    fine: Grid
    coarse: Grid
    profiles: Sequence[Profile]
    noise: float = 0.0

    @cached_property
    def samplings(self) -> list[Sampling]:
        return samplings(self.coarse, self.fine)

    @cached_property
    def matrices(self) -> separable.Matrices:
        pairs = zip(self.profiles, self.samplings, strict=True)
        return [None if at.is_identity else axis_matrix(profile, at) for profile, at in pairs]

    @cached_property
    def inverses(self) -> separable.Matrices:
        ridge = RIDGE + RIDGE_PER_NOISE_VARIANCE * self.noise**2
        return [None if matrix is None else _wiener(matrix, ridge) for matrix in self.matrices]

    @property
    def is_identity(self) -> bool:
        return all(matrix is None for matrix in self.matrices)

    @property
    def slice_axis(self) -> int | None:
        """The axis across the slices of a 2D scan, if it is being enlarged."""
        sliced = [axis for axis in range(3) if self.profiles[axis].kind in SLICE_KINDS]
        axis = sliced[0] if len(sliced) == 1 else self.coarse.thick_axis
        return None if axis is None or self.matrices[axis] is None else axis

    def forward(self, image: np.ndarray) -> np.ndarray:
        return separable.apply(self.matrices, image)

    def inverse(self, scan: np.ndarray) -> np.ndarray:
        """Return the Wiener estimate: on each axis, C Aᵀ (A C Aᵀ + ridge I)⁻¹ for the prior C."""
        return separable.apply(self.inverses, scan)
