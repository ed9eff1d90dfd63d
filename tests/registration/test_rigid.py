import numpy as np
import pytest
from helpers import FLIPPED, world
from stacks import anatomy, cut, rigid

from mrsr.image.grid import Grid
from mrsr.image.volume import Volume
from mrsr.registration.rigid import register
from mrsr.utils.errors import InputError

SHAPE = (80, 84, 76)


def volume(image):
    return Volume(image.get_fdata(dtype=np.float32), Grid(image.shape, image.affine))


def test_it_finds_the_movement_between_thick_slices_and_another_contrast():
    moved = rigid((6, -8, 5), (7, -5, 4))
    grid = Grid((60, 64, 56), np.c_[FLIPPED[:, :3] * 1.5, [41, -44, 47, 1]])
    other = Volume(np.cos(3 * anatomy(world(grid.shape, grid.affine))), grid)
    found = register(volume(cut(1, tilt=(10, 0, 5), moved=moved, shape=SHAPE)), other, [8, 4, 2])
    np.testing.assert_allclose(found[:3, 3], moved[:3, 3], atol=0.3)
    np.testing.assert_allclose(found[:3, :3], moved[:3, :3], atol=np.radians(0.5))


def test_scans_that_lie_apart_are_refused_without_a_word_from_itk(capfd):
    fixed = volume(cut(2))
    with pytest.raises(InputError, match="too little anatomy"):
        register(fixed, Volume(fixed.data, fixed.grid.lattice(fixed.grid.shape, 1, (500, 0, 0))), [4])
    assert capfd.readouterr() == ("", "")
