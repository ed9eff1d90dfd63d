"""Figures by which to judge an output without making it again."""

from dataclasses import asdict, dataclass
from math import inf, prod

import numpy as np

from mrsr.image.intensity import HEAD, Scale

DOUBTFUL_AGREEMENT = 0.7  # real stacks of one person and contrast agree by this or more
SAMPLE = 2**16  # voxels; more change no figure by over a few percent


@dataclass(frozen=True)
class Quality:
    """Root mean squares in tissue, as percentages of bright tissue. Of a series, its first filled volume's.

    The fields' names are keys of the record. A figure that is not known is None.
    """

    noise_percent: float | None = None  # of the input
    misfit_percent: float | None = None  # the output, acquired as the input was, less the input
    error_percent: float | None = None  # of the output, as predicted

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            # Three digits, so that rounding in a sum does not change a file's bytes.
            kept = float(f"{value:.3g}") if value is not None and 0 <= value < inf else None
            object.__setattr__(self, name, kept)

    @classmethod
    def of_denoising(cls, scan: np.ndarray, clean: np.ndarray, noise: float) -> Quality:
        box = sample(scan.shape)
        scale = Scale.from_data(scan[box])
        removed = in_tissue(scan[box] - clean[box], scale.to_unit(scan[box]))
        return cls(100 * noise / scale.bright, removed and 100 * removed / scale.bright)

    def to_record(self) -> dict[str, float]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    @classmethod
    def from_record(cls, record: dict[str, float]) -> Quality:
        return cls(*map(dict(record).get, asdict(cls())))


def sample(shape: tuple[int, ...]) -> tuple[slice, ...]:
    """Voxels spread through a volume. The step is odd, so that it meets both odd and even slices."""
    step = int((prod(shape) / SAMPLE) ** (1 / 3)) | 1
    return tuple(slice(min(step, side) // 2, None, step) for side in shape)


def in_tissue(values: np.ndarray, unit: np.ndarray) -> float | None:
    """The root mean square of `values` where `unit`, a scan on the unit intensity scale, has tissue."""
    inside = values[np.abs(unit) > HEAD]
    return float(np.sqrt(np.square(inside, dtype=float).mean())) if inside.size else None
