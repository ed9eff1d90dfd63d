"""A series denoised as a whole.

Its principal components gather what the volumes share into a few images, each with one volume's noise. A
spatial denoiser cleans those. Of all that is then left over, only what could be noise is removed.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from mrsr.classical import components, local_pca
from mrsr.estimation import noise, series_noise
from mrsr.estimation.blocks import VOXELS
from mrsr.estimation.series_noise import SeriesNoise
from mrsr.image import kernels
from mrsr.image.grid import Grid
from mrsr.image.intensity import Normalised, Scale
from mrsr.image.separable import SeparableMap
from mrsr.image.volume import frames

# Takes an image on the unit intensity scale and the level of its Gaussian noise.
Prior = Callable[[np.ndarray, float], np.ndarray]

COPIES = 8  # of a volume, held at once
MIDDLE = 64  # voxels a side, in which each volume's own noise is read
QUIET = 0.6  # of the median noise: a volume with less, such as an average, would gain noise from the others
SHORT = 8  # volumes: among fewer, anatomy that they do not share can pass for noise
# The noise found across the volumes, over that found within them. With less, they are copies of one another.
SHARED, UNSHARED = 1e-3, 1.25
STRONG = 1.02  # the variance, over the noise's, of a component that is worth the prior
LEADING = 7  # components, from whose edges the others learn
STRONG_IN_REPEATS = 4.0  # where a faint component may be an activation, which the prior would shrink
ALIKE = 0.08  # volumes that differ from their mean by less than this share are repeats
HIGHEST_NOISE, MARGIN = 0.1, 0.15  # on the unit scale: of a component's noise, and below its darkest voxels


def values(shape: tuple[int, ...]) -> int:
    """How many are held beside the input and the output."""
    return (COPIES + min(LEADING, shape[3])) * prod(shape[:3]) + local_pca.values(shape) + 6 * shape[3] ** 2


def members(series: np.ndarray, grid: Grid) -> tuple[list[int], float]:
    """Return the volumes that can be pooled, and the noise that each shows by itself."""
    middle = series[tuple(slice(max(n - MIDDLE, 0) // 2, (n + MIDDLE) // 2) for n in grid.shape)]
    levels = np.array(
        [
            noise.level(frame, Grid(frame.shape, grid.affine)) if np.ptp(frame) else 0
            for frame in frames(middle)
        ]
    )
    if not levels.any() or prod(grid.shape) < VOXELS:
        return [], 0.0
    usual = float(np.median(levels[levels > 0]))
    return np.flatnonzero(levels > QUIET * usual).tolist(), usual


def measure(series: np.ndarray, alone: float, sigma: float | None, coils: int | None) -> SeriesNoise | None:
    """The noise of a series whose volumes each show `alone`; or None, if they are better denoised apart."""
    weak = np.linalg.eigh(_covariance(series, series_noise.tissue(series)))[1][:, series.shape[3] // 8]
    found = SeriesNoise.from_series(series, _combination(series, weak), coils)
    if found.typical <= SHARED * alone or (
        series.shape[3] < SHORT and found.typical > UNSHARED * max(alone, sigma or 0)
    ):
        return None
    return replace(found, sigmas=np.full_like(found.sigmas, max(sigma, SHARED * alone))) if sigma else found


def to_noise(series: np.ndarray, found: SeriesNoise, prior: Prior, perfusion: bool) -> None:
    """Replace `series` by its noise. It is (x, y, z, volume), with any thick axis the last in space.

    A `perfusion` series is read by its faint differences, however much its volumes change with the delay.
    """
    sigma, filled, tissue = found.map()[..., None], series.any(3), series_noise.tissue(series)
    series /= sigma
    series /= found.shares
    covariance = _covariance(series, tissue)
    powers, vectors = np.linalg.eigh(covariance)
    limit = series_noise.edge(tissue.sum(), len(powers), found.redundancy) / tissue.sum()
    repeats = perfusion or _are_repeats(covariance)
    strong = vectors.T[powers > (STRONG_IN_REPEATS if repeats else STRONG) * limit][::-1]
    _subtract_components(series, strong, lambda component: _cleaned(component, prior) * filled, tissue)
    if repeats:
        local_pca.subtract_signal(series, partial(local_pca.faint_changes, perfusion=perfusion))
    local_pca.subtract_signal(series, partial(local_pca.low_rank, redundancy=found.redundancy))
    local_pca.subtract_outliers(series)
    if repeats:
        _subtract_coarse_changes(series)
    series *= found.shares
    series *= sigma


def _subtract_components(
    series: np.ndarray, vectors: np.ndarray, cleaned: Callable[[np.ndarray], np.ndarray], tissue: np.ndarray
) -> None:
    """Take the signal along each of `vectors`, the strongest first, out of the series."""
    leading = [cleaned(_combination(series, vector)) for vector in vectors[:LEADING]]
    for number, vector in enumerate(vectors):
        component = _combination(series, vector)
        clean = leading[number] if number < LEADING else cleaned(component)
        others = (image for other, image in enumerate(leading) if other != number)
        clean = clean + components.shared_detail(component - clean, others)
        if number:
            clean += components.lost_contrast(clean, component, tissue)
        clean *= component != 0
        for frame, share in zip(frames(series), vector.tolist(), strict=True):
            frame -= share * clean


def _covariance(series: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """Not centred, so that the first component is the mean image."""
    planes = (series[:, :, z][tissue[:, :, z]].astype(float) for z in range(series.shape[2]))
    return sum((plane.T @ plane for plane in planes), np.zeros(2 * series.shape[3:])) / tissue.sum()


def _combination(series: np.ndarray, vector: np.ndarray) -> np.ndarray:
    total = np.zeros_like(series[..., 0])
    for frame, share in zip(frames(series), vector.tolist(), strict=True):
        total += share * frame
    return total


def _cleaned(component: np.ndarray, prior: Prior) -> np.ndarray:
    """A component has noise of 1 and either sign. The prior knows only scans, bright on dark."""
    low, high = np.percentile(component, [0.5, 99.5]).tolist()
    if high < -low:
        return -_cleaned(-component, prior)
    span = max((high - low) / (1 - MARGIN), 1 / HIGHEST_NOISE)
    normalised = Normalised.from_scan(component, Scale(low - MARGIN * span, span))
    clean = normalised.scale.from_unit(prior(normalised.data, 1 / span))
    return clean if normalised.excess is None else np.where(normalised.excess != 0, component, clean)


def _are_repeats(covariance: np.ndarray) -> bool:
    """Whether most volumes are one image but for noise, as in a functional or a perfusion series."""
    powers = covariance.diagonal()
    # Against each other, and not their mean, which an odd volume would pull away.
    differences = powers[:, None] + powers - 2 * covariance - 2
    pairs = np.triu_indices(len(powers), 1)
    return bool(np.median(differences[pairs]) < 2 * ALIKE**2 * np.median(powers))


def _subtract_coarse_changes(residual: np.ndarray) -> None:
    """What differs between repeats is fainter than the noise, and may show only to a statistic.

    So the lower half of each axis's spectrum is left as it was measured.
    """

    def lowpass(side: int) -> np.ndarray:
        down = kernels.reduction(side, -(-side // 2))
        return down.T @ down * (side / len(down))

    coarse, still = SeparableMap([lowpass(side) for side in residual.shape[:3]]), residual.mean(3)
    for frame in frames(residual):
        frame -= coarse(frame - still)
