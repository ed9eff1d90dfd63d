"""Simulated noise."""

from typing import Any

import numpy as np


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
