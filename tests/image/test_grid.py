import numpy as np
import pytest
from helpers import AFFINES, OBLIQUE, world
from hypothesis import given
from hypothesis import strategies as st

from mrsr.image.grid import Grid
from mrsr.utils.errors import InputError

grids = st.builds(Grid, st.tuples(*[st.integers(1, 15)] * 3), st.sampled_from(list(AFFINES.values())))


@given(grids, st.tuples(*[st.floats(0.3, 9)] * 3))
def test_a_new_grid_is_centred_and_never_empty(grid, size):
    for new in (grid.scaled(size), grid.with_voxel(size)):
        centres = [world(g.shape, g.affine).mean(axis=(0, 1, 2)) for g in (grid, new)]
        np.testing.assert_allclose(*centres, atol=1e-8)
    np.testing.assert_allclose(grid.with_voxel(size).voxel, size)


def test_matching_allows_rounding_but_no_shift():
    grid = Grid((200, 210, 220), OBLIQUE)
    assert grid.matches(Grid(grid.shape, OBLIQUE.astype(np.float32)))
    assert not grid.matches(grid.lattice(grid.shape, 1, (0, 0.1, 0)))


def test_a_singular_affine_is_refused():
    with pytest.raises(InputError, match="singular"):
        Grid((2, 3, 4), np.diag([1.0, 0, 1, 1]))


def test_a_reversed_or_turned_grid_is_not_parallel():
    grid = Grid((4, 5, 6), OBLIQUE)
    assert grid.scaled((2, 1, 0.5)).is_parallel_to(grid)
    assert not grid.lattice(grid.shape, (1, -1, 1), 0).is_parallel_to(grid)
    assert not Grid(grid.shape, np.eye(4)).is_parallel_to(grid)


@pytest.mark.parametrize(
    ("voxel", "axes"), [((1, 4, 1), (1, 1)), ((2, 2, 2), (2, None)), ((1, 1.2, 1), (1, None))]
)
def test_the_slice_axis_has_the_longest_voxels(voxel, axes):
    grid = Grid((4, 5, 6), OBLIQUE @ np.diag([*voxel, 1]))
    assert (grid.slice_axis, grid.thick_axis) == axes
