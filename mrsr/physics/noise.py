"""The noise of a magnitude image: simulating it, and its moments."""

from functools import cache
from math import exp, lgamma, sqrt
from typing import Any

import numpy as np

NEAR = 12  # sigmas: up to this signal, a magnitude's mean is summed exactly

SURPRISING = 4.0, 5.0  # standard deviations; noise passes them in one voxel of 16,000, and of 1.7 million


def add(data: np.ndarray, sigma: float, model: str, rng: np.random.Generator) -> np.ndarray:
    """Add "rician" or "gaussian" noise, whose standard deviation in each channel is `sigma`."""

    def channel() -> np.ndarray:
        return np.float32(sigma) * rng.standard_normal(data.shape, np.float32)

    return rician(data, channel(), channel()) if model == "rician" else data + channel()


def rician(signal: Any, real: Any, imaginary: Any) -> Any:
    """The magnitude of a signal and the noise in its two channels. Takes numpy arrays or torch tensors."""
    # Noise enters both channels before the magnitude, so air is never black.
    real = signal + real
    return np.hypot(real, imaginary) if isinstance(real, np.ndarray) else real.hypot(imaginary)


def floor(coils: int) -> float:
    """The mean of air, over sigma, in a root sum of squares. One coil's noise is Rician."""
    return sqrt(2) * exp(lgamma(coils + 0.5) - lgamma(coils))


def remove_bias(mean: np.ndarray, sigma: np.ndarray | float, coils: int = 1) -> np.ndarray:
    """Turn a volume of a magnitude's means into the signals that have them, in place."""
    signals, means = _means(coils)
    for part, level in zip(mean.T, np.broadcast_to(np.float32(sigma), mean.shape).T, strict=True):
        part -= level * np.interp(part / level, means, means - signals)
    return np.maximum(mean, 0, out=mean)


def variance(mean: np.ndarray, coils: int = 1) -> np.ndarray:
    """That of a magnitude with this mean, where sigma is 1."""
    signals, means = _means(coils)
    return np.interp(mean, means, signals**2 + 2 * coils - means**2)


@cache
def _means(coils: int) -> tuple[np.ndarray, np.ndarray]:
    """Signals, and the mean of the non-central chi law at each (Koay and Basser, J Magn Reson 2006)."""
    signals, terms = np.sinh(np.linspace(0, 10, 101)), np.arange(200)
    # Its square is a Poisson mixture of central laws. Far from zero, two terms of an expansion are as good.
    rates = signals[:, None].clip(1e-9, NEAR) ** 2 / 2
    chances = np.exp(terms * np.log(rates) - rates - [lgamma(k + 1) for k in terms])
    power = signals**2 + 2 * coils
    far = np.sqrt(power - (signals**2 + coils) / power)
    return signals, np.where(
        signals < NEAR, chances @ np.array([floor(coils + k) for k in terms.tolist()]), far
    )


def surprising(sigmas: Any) -> Any:
    """From 0 to 1: how surely a difference of this many standard deviations is no noise. Array or tensor."""
    return ((abs(sigmas) - SURPRISING[0]) / (SURPRISING[1] - SURPRISING[0])).clip(0, 1)
