"""The noise of a series, from what its volumes do not share.

In a small block, signal has a low rank, and the other eigenvalues follow the law of Marchenko and Pastur
(Veraart et al., NeuroImage 2016). Here the law's edge also allows for noise that neighbouring voxels share.
"""

from dataclasses import dataclass
from math import prod

import numpy as np

from mrsr.estimation.blocks import Blocks, gram
from mrsr.image.separable import SeparableMap
from mrsr.physics import noise
from mrsr.utils import parallel

LAGS = (1, 2, 3)  # voxels, over which noise may be correlated
MOST_REDUNDANT = 6  # a little above that of a matrix doubled in plane
FILLED = 0.25  # the least share of a block that must lie outside a mask
QUIETEST = 0.15  # of the noise in tissue: the least anywhere, since scanners suppress it in air
SAMPLE = np.s_[:, ::5]  # the voxels of a block from which the narrowing of a magnitude's noise is found


@dataclass(frozen=True, eq=False)
class SeriesNoise:
    """Series are (x, y, z, volume)."""

    blocks: Blocks
    sigmas: np.ndarray  # of each block, before any magnitude was taken; NaN in a mask
    bright: np.ndarray  # whether each block is tissue
    shares: (
        np.ndarray
    )  # of sigma, that each volume shows in tissue: a magnitude narrows the noise of the dark
    redundancy: float  # how many voxels are worth one with independent noise

    @classmethod
    def from_series(cls, series: np.ndarray, weak: np.ndarray, coils: int | None) -> SeriesNoise:
        """`weak` is a mix of the volumes that holds little but noise. Gaussian noise has no `coils`."""
        blocks = Blocks.covering(series.shape[:3])
        # Signal in `weak` would raise it, and then pass for noise; among few volumes there is often some.
        most = np.clip(series.shape[3] / 4, 1, MOST_REDUNDANT)
        redundancy = min(_redundancy(np.sign(weak) * tissue(series)), float(most))

        def read(corner: tuple[int, int]) -> tuple[np.ndarray, ...]:
            row = blocks.row(series, corner).astype(float)
            deviations, signal = _separated(row, redundancy)
            return np.abs(row).mean((1, 2)), *_before_magnitude(deviations, signal, coils)

        parts = zip(*parallel.each(read, blocks.rows()), strict=True)
        brightness, sigmas, shares = (
            np.reshape(part, (*blocks.counts, *part[0].shape[1:])) for part in parts
        )
        bright = brightness >= min(brightness.mean(), brightness.max())
        return cls(
            blocks, sigmas, bright, np.sqrt(np.median(shares[bright], 0)).astype(np.float32), redundancy
        )

    @property
    def typical(self) -> float:
        """The median over tissue; zero if too little lies outside a mask."""
        known = self.sigmas[self.bright & (self.sigmas >= 0)]
        return float(np.median(known)) if known.size else 0.0

    def map(self) -> np.ndarray:
        """The noise at every voxel."""
        from scipy import ndimage  # only now, since every command would wait for it

        nearest = ndimage.distance_transform_edt(~(self.sigmas > 0), return_indices=True)[1]
        smooth = ndimage.median_filter(self.sigmas[tuple(nearest)], 3, mode="mirror")
        spread = SeparableMap([self.blocks.interpolation(axis) for axis in range(3)])
        return spread(smooth.clip(QUIETEST * self.typical).astype(np.float32))


def tissue(series: np.ndarray) -> np.ndarray:
    """The voxels that are brighter than the average one."""
    power = np.sqrt(np.einsum("...t,...t", series, series, dtype=float))
    return power >= min(power.mean(), power.max())


def edge(voxels: np.ndarray, volumes: np.ndarray | int, redundancy: float) -> np.ndarray:
    """The squared singular value that a block of unit noise passes about once in a hundred times."""
    tall, wide = np.sqrt(voxels), np.sqrt(redundancy * volumes)
    # The largest one scatters about the law's edge by Tracy and Widom's scale.
    scatter = (tall + wide) * (1 / tall + 1 / wide) ** (1 / 3) * redundancy ** (2 / 3)
    return (tall + wide) ** 2 + 2 * scatter


def _separated(row: np.ndarray, redundancy: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each block's noise, and a sample of its signal: the components too large to be noise."""
    (powers, vectors), filled = np.linalg.eigh(gram(row)), row.any(2).sum(1)
    powers = powers.clip(0)
    ranks = np.arange(powers.shape[1])
    voxels, volumes = (filled[:, None] - ranks).clip(1), row.shape[2] - ranks
    variances = powers.cumsum(1)[:, ::-1] / (voxels * volumes)
    rank = np.argmax(powers[:, ::-1] <= variances * edge(voxels, volumes, redundancy), 1)
    kept = vectors * (ranks[::-1] < rank[:, None].clip(1))[:, None]
    tall = row.shape[1] >= row.shape[2]
    signal = row[SAMPLE] @ kept @ kept.mT if tall else kept[SAMPLE] @ kept.mT @ row
    deviations = np.sqrt(variances[np.arange(len(row)), rank])
    return np.where(filled >= FILLED * row.shape[1], deviations, np.nan), signal


def _before_magnitude(
    deviations: np.ndarray, signal: np.ndarray, coils: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each block's sigma, and the share of its square that each volume shows."""
    sigmas, shares = deviations, np.ones(signal.shape[::2])
    filled = np.abs(signal).max(2, keepdims=True) > 1e-6 * deviations[:, None, None]
    for _ in range(4 if coils else 0):
        variances = noise.variance(signal / (np.nan_to_num(sigmas)[:, None, None] + 1e-30), coils or 1)
        shares = ((variances * filled).sum(1) + 1e-9) / (filled.sum(1) + 1e-9)
        sigmas = deviations / np.sqrt(shares.mean(1))
    return sigmas, shares


def _redundancy(signs: np.ndarray) -> float:
    """The sum of the noise's squared correlations. Signs heed neither its level nor an artefact's."""

    def correlation(axis: int, lag: int) -> float:
        lines = np.moveaxis(signs, axis, 0)
        products = lines[lag:] * lines[:-lag]
        return float(np.sin(np.pi / 2 * products.sum() / max(np.count_nonzero(products), 1)))

    return prod(1 + 2 * sum(correlation(axis, lag) ** 2 for lag in LAGS) for axis in range(3))
