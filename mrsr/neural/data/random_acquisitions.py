"""Random acquisitions: the range that the default recipe trains for."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mrsr.image.acquisition import MAX_FACTOR, SLICE_KINDS, Profile
from mrsr.image.grid import Grid
from mrsr.image.separable import SeparableMap
from mrsr.neural.networks.conditioning import MAX_NOISE
from mrsr.physics.operators import SeparableOperator


@dataclass(frozen=True)
class Draw:
    """How a patch is scanned, and what the network is told, which is not always quite the truth."""

    assumed: SeparableOperator
    actual: SeparableMap
    noise: float
    signed: bool


def draw(side: int, rng: Generator) -> Draw:
    """Draw an acquisition of a cube. Factors ascend with the axis, as they do in inference."""
    steps, profiles = _slices(rng) if rng.random() < 0.36 else _volume(rng)
    counts = np.maximum(np.round(side / steps), 2)
    match rng.choice(["aligned", "centred", "anywhere"], p=[0.4, 0.2, 0.4]):
        case "aligned":
            first = rng.integers(0, np.ceil(steps / 2 + 0.1))
        case "centred":
            first = (side - 1 - steps * (counts - 1)) / 2
        case _:
            first = rng.uniform(0, 1, 3) * np.maximum(side - 1 - steps * (counts - 1), 0.8)
    fine = Grid((side,) * 3, np.eye(4))
    coarse = fine.lattice(counts, steps, np.where(steps == 1, 0, first))

    noise = 0.0 if rng.random() < 0.74 else rng.triangular(0.002, 0.02, MAX_NOISE)
    assumed = SeparableOperator(fine, coarse, profiles, noise * rng.lognormal(0, 0.12))
    true = (
        SeparableOperator(fine, coarse, [_unlike(p, rng) for p in profiles])
        if rng.random() < 0.2
        else assumed
    )
    actual = true.sampling
    if rng.random() < 0.12:
        taper = rng.uniform(0.2, 0.9)
        filtered = [axis in true.sampled_axes and profiles[axis].kind == "kspace" for axis in range(3)]
        tapers = [vendor_filter(n, taper) if f else None for n, f in zip(coarse.shape, filtered, strict=True)]
        actual = SeparableMap(tapers) @ actual
    return Draw(assumed, actual, noise, signed=rng.random() < 0.12)


def vendor_filter(length: int, taper: float) -> np.ndarray:
    """A raised cosine over k-space that falls by `taper` at its edge."""
    matrix = taper / 4 * (np.eye(length, k=1) + np.eye(length, k=-1))
    return matrix + np.diag(1 - matrix.sum(axis=1))


def _factor(rng: Generator, usual: list[float], highest: float) -> float:
    """A round factor, one that a size's rounding has nudged, or any at all."""
    if rng.random() < 0.3:
        return float(np.exp(rng.uniform(np.log(1.15), np.log(highest))))
    return rng.choice(usual) * (1 if rng.random() < 0.6 else rng.uniform(0.985, 1.015))


def _slice_profile(rng: Generator) -> Profile:
    kind = rng.choice(SLICE_KINDS)
    usual = 1.0 if kind == "gaussian" else rng.choice([0.8, 1.0])
    return Profile(str(kind), usual if rng.random() < 0.5 else round(rng.uniform(0.6, 1.3), 2))


def _volume(rng: Generator) -> tuple[np.ndarray, list[Profile]]:
    """A scan that is coarse on every axis, or on two."""
    steps = np.sort([_factor(rng, [2, 2, 2, 3, 3, 4], 4.2) for _ in range(3)])
    if rng.random() < 0.8:
        steps[:] = rng.choice(steps)
    elif rng.random() < 0.3:
        steps[0] = 1
    kind = rng.choice(["fsl", "kspace", "point", "slices"], p=[0.48, 0.41, 0.06, 0.05])
    if kind == "point" and rng.random() < 0.5:
        steps[:] = rng.uniform(1.1, 2)  # a small step is the usual reason to resample with no filter
    return steps, [_slice_profile(rng) if kind == "slices" else Profile(str(kind), wraps=False)] * 3


def _slices(rng: Generator) -> tuple[np.ndarray, list[Profile]]:
    """A scan with one thick axis."""
    through = _factor(rng, [2, 3, 4, 4, 4, 5, 5, 5, 6, 6.5, MAX_FACTOR], MAX_FACTOR)
    within = 1 if rng.random() < 0.82 else rng.uniform(1.1, max(min(through, 2.5), 1.1))
    kind = rng.choice(["fsl", "kspace", "point", "slices"], p=[0.04, 0.06, 0.04, 0.86])
    last = _slice_profile(rng) if kind == "slices" else Profile(str(kind), wraps=False)
    return np.array([within, within, through], float), [Profile("kspace", wraps=False)] * 2 + [last]


def _unlike(profile: Profile, rng: Generator) -> Profile:
    """A slice profile is never known exactly."""
    if profile.kind not in SLICE_KINDS:
        return profile
    # At equal spread, a Gaussian's width at half maximum is 0.68 of a box's.
    as_box = profile.relative_width / (0.68 if profile.kind == "gaussian" else 1) * rng.uniform(0.9, 1.2)
    return Profile("box", as_box) if rng.random() < 0.4 else Profile("gaussian", 0.68 * as_box)
