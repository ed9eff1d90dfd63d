"""The solver of Kaur et al., "Super Resolution of Magnetic Resonance Images", in 3D.

Each iteration soft-thresholds every patch in the basis of its cluster, applies the sharpness constraint,
denoises if the scan is noisy, and back-projects. The bases are learnt from the image itself.

Departures: patches are 3x3x3, the paper's 25 voxels made a cube; the bases come from reduced copies
alone, whose edges are sharper than the image's; the threshold falls through the run; the non-local mean
replaces whole voxels, in four late iterations; and the linear inverse gives the initial estimate and
back-projects.
"""

import numpy as np

from mrsr.classical import common, nonlocal_means, patch_pca, patches
from mrsr.classical.dictionary import Dictionary, split
from mrsr.classical.gradient_profile import Constraint
from mrsr.image import resampling
from mrsr.image.intensity import AIR
from mrsr.physics.operators import SeparableOperator
from mrsr.utils.progress import bar

COPIES = 14  # of the fine volume, held at once
THRESHOLDS = np.geomspace(0.08, 0.005, 30)  # an iteration each, on the unit intensity scale
NON_LOCAL = {18: 1.0, 22: 0.7, 26: 0.5, 29: 0.3}  # the strength at these iterations
PERIOD = 10  # iterations between dictionaries, and between rounds of denoising
SIZE, STRIDE = (3, 3, 3), 2
REDUCTIONS, SAMPLES = (1.25, 1.6, 2.2), 13_000  # patches from each copy


def solve(
    scan: np.ndarray, operator: SeparableOperator, quiet: bool = True, sharpness: bool = True
) -> np.ndarray:
    """`sharpness` applies the gradient-profile constraint."""
    scan, rng = common.prepared(scan, operator), np.random.default_rng(0)
    upsampled = resampling.onto(scan, operator.coarse, operator.fine, "spline")
    constraint = Constraint(scan, upsampled, max(at.step for at in operator.samplings))
    image, noise = operator.wiener(scan), operator.noise / 2  # preparing the scan took the rest
    for number, threshold in enumerate(bar(THRESHOLDS, unit="round", quiet=quiet)):
        if number % PERIOD == 0:
            dictionary = _dictionary(image, operator, rng)
        if number in NON_LOCAL:
            image = nonlocal_means.filtered(image, nonlocal_means.strength(image) * NON_LOCAL[number])
        lattice = patches.Lattice(
            image.shape, SIZE, STRIDE, tuple(rng.integers(STRIDE, size=3)), tapered=True
        )
        image = _thresholded(image, lattice, dictionary, float(np.hypot(threshold, noise)))
        if sharpness:
            image += constraint.step(image)
        if noise and number % PERIOD == PERIOD // 2:
            image = (image + patch_pca.gated(image, noise, rician=False, rounds=1)[0]) / 2
        image = common.back_projected(image, scan, operator)
    return image


def _dictionary(image: np.ndarray, operator: SeparableOperator, rng: np.random.Generator) -> Dictionary:
    copies = (resampling.onto(image, operator.fine, operator.fine.scaled(r), "lanczos") for r in REDUCTIONS)
    rows = np.concatenate([patches.sample(copy, SIZE, np.abs(copy) > AIR, SAMPLES, rng) for copy in copies])
    return Dictionary.fit(split(rows)[1], rng)


def _thresholded(
    image: np.ndarray, lattice: patches.Lattice, dictionary: Dictionary, by: float
) -> np.ndarray:
    return lattice.filtered(
        image, lambda rows: dictionary.rebuilt(rows, lambda c, _: c - c.clip(-by, by), by**2)
    )
