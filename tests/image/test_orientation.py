import numpy as np
from helpers import AFFINES, world
from hypothesis import given
from hypothesis import strategies as st

from mrsr.image.grid import Grid
from mrsr.image.orientation import Orientation

grids = st.builds(Grid, st.tuples(*[st.integers(1, 15)] * 3), st.sampled_from(list(AFFINES.values())))
turns = st.builds(Orientation, st.permutations([0, 1, 2]).map(tuple), st.tuples(*[st.booleans()] * 3))


@given(grids, turns)
def test_turning_moves_no_voxel_and_can_be_undone(grid, turn):
    turned = turn.grid(grid)
    np.testing.assert_allclose(
        turn.data(world(grid.shape, grid.affine)), world(turned.shape, turned.affine), atol=1e-9
    )
    assert turn.inverse.grid(turned).matches(grid)
