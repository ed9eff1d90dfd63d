import numpy as np
from helpers import STRAIGHT

from mrsr.image import background
from mrsr.image.grid import Grid

GRID = Grid((20, 22, 24), STRAIGHT)


def test_padding_is_found_and_the_commonest_value_of_noisy_air_is_not(rng):
    air = np.float32(rng.poisson(2.5, GRID.shape))
    assert background.find(air, GRID) == 0
    air[:, :5] = -7
    assert background.find(air, GRID) == -7


def test_a_region_holds_a_blank_slice_but_no_lone_voxel():
    equal = np.zeros(GRID.shape, bool)
    equal[..., -1] = equal[9, 9, 9] = True
    found = background.region(equal, GRID)
    assert found[..., -1].all() and not found[9, 9, 9]
