import numpy as np
import pytest
from helpers import rigid

from mrsr.image import output_grid
from mrsr.image.grid import Grid
from mrsr.utils.errors import InputError

SCAN = Grid((20, 20, 5), np.diag([1, 1, 4, 1]))


def test_a_tilted_grid_that_passes_a_corner_is_refused_and_one_that_cuts_it_is_not():
    output_grid.check(SCAN, Grid((30, 4, 4), rigid((0, 0, -45), (6, 26, 4))))
    with pytest.raises(InputError, match="wholly outside"):
        output_grid.check(SCAN, Grid((30, 4, 4), rigid((0, 0, -45), (12, 32, 4))))


def test_a_part_keeps_its_place_and_ends_with_the_grid():
    box, part = output_grid.part(SCAN, np.array([-3, 4, 2]), np.array([6, 99, 3]))
    assert np.zeros(SCAN.shape)[box].shape == part.shape == (6, 16, 1)
    assert part.affine[:3, 3].tolist() == [0, 4, 8]
