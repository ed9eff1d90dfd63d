"""The distributions that the simulator's ranges are written in. Call one with a generator to draw from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

Size = int | tuple[int, ...] | None
Share = float  # a probability


@dataclass(frozen=True)
class Uniform:
    low: float
    high: float

    def __call__(self, rng: Generator, size: Size = None) -> Any:
        return rng.uniform(self.low, self.high, size)


@dataclass(frozen=True)
class LogUniform:
    low: float
    high: float

    def __call__(self, rng: Generator, size: Size = None) -> Any:
        return self.low * (self.high / self.low) ** rng.random(size)


@dataclass(frozen=True)
class Triangular:
    low: float
    mode: float
    high: float

    def __call__(self, rng: Generator, size: Size = None) -> Any:
        return rng.triangular(self.low, self.mode, self.high, size)


@dataclass(frozen=True)
class Normal:
    """About zero."""

    sigma: float

    def __call__(self, rng: Generator, size: Size = None) -> Any:
        return rng.normal(0, self.sigma, size)


@dataclass(frozen=True)
class LogNormal:
    """`sigma` is that of the logarithm."""

    sigma: float
    median: float = 1.0

    def __call__(self, rng: Generator, size: Size = None) -> Any:
        return self.median * rng.lognormal(0, self.sigma, size)


class Choice:
    """One of `values`, in proportion to `weights`. A value that is itself a distribution is drawn from."""

    def __init__(self, *values: Any, weights: tuple[float, ...] | None = None) -> None:
        self.values = values
        totals = np.cumsum(weights or np.ones(len(values)))
        if len(totals) != len(values):
            raise ValueError(f"{len(values)} values have {len(totals)} weights")
        self._bounds = totals[:-1] / totals[-1]

    def __call__(self, rng: Generator, size: int | None = None) -> Any:
        if size is not None:
            return np.array([self(rng) for _ in range(size)])
        value = self.values[self._bounds.searchsorted(rng.random(), "right")]
        return value(rng) if callable(value) else value
