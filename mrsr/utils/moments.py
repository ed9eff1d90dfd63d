"""A running variance (Welford's), whose memory does not grow with the number of samples."""

from collections.abc import Iterable
from typing import Any


def deviation(samples: Iterable[Any]) -> Any:
    """Return the sample standard deviation of two or more numpy arrays or torch tensors."""
    mean = squares = count = 0
    for count, sample in enumerate(samples, 1):
        step = sample - mean
        mean += step / count
        squares += step * step * (1 - 1 / count)
    return (squares / (count - 1)) ** 0.5
