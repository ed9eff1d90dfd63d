"""Structural similarity (Wang et al., 2004), as plain arithmetic over any window."""

from collections.abc import Callable
from typing import Any

C1, C2 = 0.01**2, 0.03**2


def ssim_map(
    x: Any, y: Any, window: Callable[[Any], Any], correction: float = 1.0, offset: float = 0.0
) -> Any:
    """Return the SSIM at each place of `window`, a weighted local mean, for data of range 1.

    Takes numpy arrays or torch tensors. `correction` scales the variances, to make them sample
    variances. `offset` has been taken off both images, which keeps the variances exact in float32.
    """
    mean_x, mean_y = window(x), window(y)
    variances = (window(x * x + y * y) - mean_x * mean_x - mean_y * mean_y) * correction
    covariance = (window(x * y) - mean_x * mean_y) * correction
    mean_x, mean_y = mean_x + offset, mean_y + offset
    luminance = (2 * mean_x * mean_y + C1) / (mean_x * mean_x + mean_y * mean_y + C1)
    return luminance * (2 * covariance + C2) / (variances + C2)
