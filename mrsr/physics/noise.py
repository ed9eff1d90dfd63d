"""Simulated noise."""

import numpy as np


def add(data: np.ndarray, sigma: float, model: str, rng: np.random.Generator) -> np.ndarray:
    def channel() -> np.ndarray:
        return np.float32(sigma) * rng.standard_normal(data.shape, np.float32)

    # Rician noise enters both channels before the magnitude, so air is never black.
    return np.hypot(data + channel(), channel()) if model == "rician" else data + channel()
