"""The denoiser of Kaur et al., "Super Resolution of Magnetic Resonance Images".

In each of three rounds, 5x5 patches are clustered. A patch whose residual after projection on its
cluster's leading components is near the cluster's mean residual is textured, and becomes that
projection. Any other is smooth, and becomes its mean.

That rule, `literal`, also flattens strong edges. `gated` departs from it in four ways:
- a patch is flattened only if it holds no more than noise would;
- a residual far above the noise is kept;
- the rounds take the three planes in turn;
- the Rician bias is removed.
"""

from functools import partial

import numpy as np

from mrsr.classical import patches
from mrsr.classical.dictionary import CLUSTERS, Dictionary, energy, split
from mrsr.image import resampling
from mrsr.physics.noise import remove_bias
from mrsr.utils.progress import bar

COPIES = 8  # of the volume, held at once
SIDE, KEPT, ROUNDS = 5, 10, 3
FREE = SIDE**2 - 1  # dimensions of a patch without its mean
TEXTURED = (0.7, 1.8)  # the residual, over its cluster's mean
MARGIN = 2.0  # energy up to this many times the noise's counts as noise
LEFT = 0.3  # about the share of the noise that a round leaves
SAMPLES = 100_000
PLANES = ((SIDE, SIDE, 1), (SIDE, 1, SIDE), (1, SIDE, SIDE))


def gated(
    scan: np.ndarray, sigma: float | None, rician: bool, quiet: bool = True, rounds: int = ROUNDS
) -> tuple[np.ndarray, float]:
    """Return the denoised scan and its noise. Any thick axis is the last."""
    sigma = noise_level(scan) if sigma is None else sigma
    planes = PLANES if min(scan.shape) >= SIDE else PLANES[:1]
    for number in bar(range(rounds), unit="round", quiet=quiet):
        scan = _round(scan, planes[number % len(planes)], sigma * LEFT**number)
    return (remove_bias(scan, sigma) if rician and sigma else scan), sigma


def literal(
    scan: np.ndarray, sigma: float | None, rician: bool, quiet: bool = True
) -> tuple[np.ndarray, float]:
    """The paper's rule, which heeds neither the noise's level nor its kind."""
    level = noise_level(scan)
    for _ in bar(range(ROUNDS), unit="round", quiet=quiet):
        scan = _round(scan, PLANES[0], None)
    return scan, level


def noise_level(scan: np.ndarray) -> float:
    """From the residuals of the plainest patches of tissue; Rician noise is narrower in air."""
    tissue = resampling.blurred(scan, 2.0) > scan.mean()
    rows = split(patches.sample(scan, PLANES[0], tissue, SAMPLES, np.random.default_rng(0)))[1]
    coefficients = rows @ np.linalg.eigh(rows.T @ rows)[1][:, ::-1]
    # Choosing by the leading components leaves the noise in the others as it was.
    plainest = np.argsort(energy(coefficients[:, :KEPT]))[: 1 + len(rows) // 10]
    # The median of a chi-squared variable is about 2/3 under its mean.
    return float(np.sqrt(np.median(energy(coefficients[plainest, KEPT:])) / (FREE - KEPT - 2 / 3)))


def _learn(scan: np.ndarray, size: tuple[int, ...]) -> tuple[Dictionary, np.ndarray]:
    """Return a dictionary, and each cluster's mean squared residual."""
    rng = np.random.default_rng(0)
    rows = split(patches.sample(scan, size, scan != 0, SAMPLES, rng))[1]
    dictionary, usual = Dictionary.fit(rows, rng), np.zeros(CLUSTERS, np.float32)

    def note(coefficients: np.ndarray, cluster: int) -> np.ndarray:
        usual[cluster] = energy(coefficients[:, KEPT:]).mean()
        return coefficients

    dictionary.rebuilt(rows, note)
    return dictionary, usual


def _round(scan: np.ndarray, size: tuple[int, ...], sigma: float | None) -> np.ndarray:
    dictionary, usual = _learn(scan, size)

    def shrink(coefficients: np.ndarray, cluster: int) -> np.ndarray:
        residual = energy(coefficients[:, KEPT:])
        smooth = (residual <= TEXTURED[0] * usual[cluster]) | (residual >= TEXTURED[1] * usual[cluster])
        if sigma is None:
            coefficients[:, KEPT:] = 0
        else:
            smooth &= energy(coefficients) < MARGIN * FREE * sigma**2
            excess = np.maximum(residual - np.float32(MARGIN * (FREE - KEPT) * sigma**2), 0)
            coefficients[:, KEPT:] *= (excess / (residual + np.float32(1e-20)))[:, None]
        coefficients[smooth] = 0
        return coefficients

    return patches.Lattice(scan.shape, size).filtered(
        scan, partial(dictionary.rebuilt, function=shrink, floor=0)
    )
