"""Shi et al., "LRTV: MR Image Super-Resolution with Low-Rank and Total Variation Regularizations".

It minimises a squared data term, plus TV(x), plus the mean nuclear norm of x's three unfoldings, by ADMM.
Departures: the total variation is 3D, and its weight follows the noise; the initial estimate is the
linear inverse; and primal-dual steps with an exact data term replace the 200 gradient steps of each round.
"""

import numpy as np

from mrsr.classical import common
from mrsr.classical.differences import divergence, gradient
from mrsr.image import separable
from mrsr.physics.operators import SeparableOperator
from mrsr.utils.progress import bar

COPIES = 20  # of the fine volume, held at once
ROUNDS, STEPS = 10, 8
VARIATION, VARIATION_PER_NOISE, RANK = 0.01 * common.GREY, 0.03, 0.01 * common.GREY
PENALTY, GROWTH = 0.001, 1.05  # ADMM's ρ
REACH = 0.004  # how far one step may move a voxel


def solve(scan: np.ndarray, operator: SeparableOperator, quiet: bool = True) -> np.ndarray:
    scan = common.prepared(scan, operator)
    image = operator.wiener(scan)
    # The data term counts once for each fine voxel, as the others do.
    count = float(np.prod([at.step for at in operator.samplings]))
    weight = VARIATION + VARIATION_PER_NOISE * operator.noise
    step = REACH / weight
    multipliers, dual = np.zeros((2, 3, *image.shape), np.float32)
    anchor = ahead = image
    for number in bar(range(ROUNDS), unit="round", quiet=quiet):
        rho = PENALTY * GROWTH**number
        pull, stiffness = np.float32(3 * rho) * anchor, 3 * rho + 1 / step
        for _ in range(STEPS):
            # The dual variable is in units of `weight`, and 12 bounds the gradient's squared norm.
            dual += gradient(ahead * np.float32(1 / (12 * REACH)))
            dual /= np.sqrt(np.maximum(np.einsum("i...,i...->...", dual, dual), 1))
            prior = divergence(dual) * np.float32(weight) + image * np.float32(1 / step) + pull
            previous, image = image, operator.prox(prior / np.float32(stiffness), scan, stiffness / count)
            ahead = 2 * image - previous
        anchor = np.zeros_like(image)
        for axis, multiplier in enumerate(multipliers):
            low_rank = shrunk(image + multiplier, axis, RANK / (3 * rho))
            multiplier += image - low_rank
            anchor += (low_rank - multiplier) / 3
    return image


def shrunk(image: np.ndarray, axis: int, threshold: float) -> np.ndarray:
    """Soft-threshold the singular values of the unfolding along `axis`."""
    unfolded = np.moveaxis(image, axis, 0).reshape(image.shape[axis], -1)
    squares, vectors = np.linalg.eigh((unfolded @ unfolded.T).astype(float))
    kept = 1 - threshold / np.sqrt(np.maximum(squares, threshold**2))
    return separable.apply([vectors * kept @ vectors.T if a == axis else None for a in range(3)], image)
