"""Zhang et al., "FSIM: A Feature Similarity Index for Image Quality Assessment", for one grey slice."""

from functools import lru_cache

import numpy as np
from scipy import fft, ndimage

WAVELENGTHS, ORIENTATIONS = (6, 12, 24, 48), 4
BANDWIDTH, ANGULAR_SIGMA = 0.55, np.pi / 4.8
SCHARR = np.outer([3, 10, 3], [1, 0, -1]) / 16
TINY = float(np.finfo(np.float32).eps)


def fsim(first: np.ndarray, second: np.ndarray, kept: np.ndarray) -> float | None:
    """Compare two slices on a 0 to 255 scale where `kept`. None if there is no feature in either."""
    first, second, share = (_pooled(image.astype(np.float32)) for image in (first, second, kept))
    a, b = _phase_congruency(first), _phase_congruency(second)
    weights = np.maximum(a, b) * share
    likeness = _likeness(a, b, 0.85) * _likeness(_gradient(first), _gradient(second), 160)
    return float((likeness * weights).sum() / weights.sum()) if weights.any() else None


def _likeness(a: np.ndarray, b: np.ndarray, constant: float) -> np.ndarray:
    return (2 * a * b + constant) / (a * a + b * b + constant)


def _gradient(image: np.ndarray) -> np.ndarray:
    return np.hypot(*(ndimage.correlate(image, kernel, mode="constant") for kernel in (SCHARR, SCHARR.T)))


def _pooled(image: np.ndarray) -> np.ndarray:
    size = max(1, round(min(image.shape) / 256))
    rows, columns = (n // size for n in image.shape)
    return image[: rows * size, : columns * size].reshape(rows, size, columns, size).mean(axis=(1, 3))


@lru_cache(1)
def _filters(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Log-Gabor filters (orientation, scale, ...), and the noise's energy for each unit of the finest's."""
    # Kovesi's grid, on which an odd side also reaches the Nyquist frequency.
    x, y = np.meshgrid(*(fft.fftfreq(n) * n / max(n - n % 2, 1) for n in shape), indexing="ij")
    radius = np.hypot(x, y)
    radius[0, 0] = 1
    radial = np.exp(
        -(np.log(radius * np.reshape(WAVELENGTHS, (-1, 1, 1))) ** 2) / (2 * np.log(BANDWIDTH) ** 2)
    )
    radial /= 1 + (radius / 0.45) ** 30
    radial[:, 0, 0] = 0
    turned = np.arctan2(-y, x) - np.pi / ORIENTATIONS * np.arange(ORIENTATIONS).reshape(-1, 1, 1, 1)
    filters = radial * np.exp(-(np.angle(np.exp(1j * turned)) ** 2) / (2 * ANGULAR_SIGMA**2))
    spatial = fft.ifft2(filters.sum(axis=1)).real * np.sqrt(radius.size)
    gains = (spatial**2).sum(axis=(1, 2)) / np.maximum((filters[:, 0] ** 2).sum(axis=(1, 2)), 1e-30)
    return np.where(filters < 1e-12, 0, filters).astype(np.float32), gains


def _phase_congruency(image: np.ndarray) -> np.ndarray:
    filters, gains = _filters(image.shape)
    responses = fft.ifft2(fft.fft2(image) * filters, overwrite_x=True)
    sizes, total = np.abs(responses), responses.sum(axis=1, keepdims=True)
    responses *= (total / (np.abs(total) + TINY)).conj()
    energy = (responses.real - np.abs(responses.imag)).sum(axis=1)
    # The finest scale is mostly noise, whose energy is Rayleigh distributed.
    tau = np.sqrt(np.median(sizes[:, 0], axis=(1, 2)) ** 2 / np.log(2) * gains)
    threshold = tau * (np.sqrt(np.pi / 2) + 2 * np.sqrt(2 - np.pi / 2)) / 1.7
    return np.maximum(energy - threshold[:, None, None], 0).sum(axis=0) / (sizes.sum(axis=(0, 1)) + TINY)
