"""A scan without the slow change of brightness that its coils gave it."""

import numpy as np

from mrsr.image import resampling
from mrsr.image.grid import Grid
from mrsr.image.intensity import AIR


def removed(unit: np.ndarray, grid: Grid, millimetres: float, air: float = AIR) -> np.ndarray:
    """Over the brightness of the tissue nearby, so that a tissue has one value wherever the coils lay."""
    cells = grid.scaled(np.minimum(millimetres / grid.voxel / 2, grid.shape).clip(1))
    pool, tissue = resampling.pooling(grid, cells, millimetres), unit * (unit > 2.5 * air)
    total = pool(tissue)
    level = pool(tissue * tissue) / (total + air / 60)
    usual = np.median(level[total >= min(total.mean(), total.max())])
    return unit * resampling.onto(usual / (level + air), cells, grid, "linear")
