"""How many coils a magnitude image is the root sum of squares of. Each raises the floor in its dark parts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mrsr.estimation.blocks import Blocks
from mrsr.physics import noise

FEWEST, MOST = 3, 128  # coils: resampling makes the air of one look like that of two
LEAST_AIR, FEWEST_BLOCKS = 0.03, 8  # a share of the blocks, and a number
PLATEAU = 0.8  # of its own noise: how far above the darkest blocks the rest of the air lies
AGREEMENT = 0.2  # between the noise that the air implies and that in tissue
# Of the air's least skewed quarter, which holds no tissue. One coil's has more, whatever offset was added.
MOST_SKEW = 0.36
ROWS = 600  # of blocks, read at most


class Coils(NamedTuple):
    number: int
    sigma: float  # of the noise in each of their channels


def from_air(scan: np.ndarray, in_tissue: Callable[[], float]) -> Coils | None:
    """Return None unless the air shows many coils. `in_tissue` gives the noise there.

    With L coils, the square of air follows a gamma law of shape L and scale 2 sigma². A dark, even tissue
    would pass for that too, but its noise is as wide as bright tissue's, and air's is narrower by √2.
    """
    blocks = Blocks.covering(scan.shape)
    corners = blocks.rows()
    rows = (blocks.row(scan[..., None], at)[..., 0] for at in corners[:: len(corners) // ROWS | 1])
    moments = np.hstack([[r.mean(1), r.var(1, float), _third(r), r.min(1)] for r in rows])
    means, variances, thirds, _ = moments[:, moments[3] > 0]
    # A floor leaves no zeros, so a scan with many has none, or was masked.
    if len(means) < max(FEWEST_BLOCKS, moments.shape[1] / 2):
        return None
    darkest = means <= np.quantile(means, LEAST_AIR / 3)
    air = means < means[darkest].max() + PLATEAU * np.sqrt(np.median(variances[darkest]))
    if air.sum() < max(FEWEST_BLOCKS, LEAST_AIR * len(means)):
        return None
    mean, variance = np.median(means[air]), np.median(variances[air])
    if np.quantile(thirds[air], 0.25) > MOST_SKEW * variance**1.5:
        return None
    numbers = np.arange(1, MOST + 1)
    floors = np.array([noise.floor(number) for number in numbers.tolist()])
    best = int(np.argmin(np.abs(floors * np.sqrt(variance / (2 * numbers - floors**2)) - mean)))
    coils = Coils(best + 1, float(mean / floors[best]))
    return coils if FEWEST <= coils.number < MOST and abs(in_tissue() / coils.sigma - 1) < AGREEMENT else None


def _third(rows: np.ndarray) -> np.ndarray:
    """Each one's third central moment."""
    centred = rows - rows.mean(1, float, keepdims=True)
    return (centred * centred * centred).mean(1)
