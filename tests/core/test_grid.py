import numpy as np
import pytest
from helpers import AFFINES, OBLIQUE, world
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from mrsr.image import resampling
from mrsr.image.grid import Grid
from mrsr.image.intensity import Scale
from mrsr.image.orientation import Orientation
from mrsr.utils.errors import InputError

grids = st.builds(Grid, st.tuples(*[st.integers(1, 15)] * 3), st.sampled_from(list(AFFINES.values())))
turns = st.builds(Orientation, st.permutations([0, 1, 2]).map(tuple), st.tuples(*[st.booleans()] * 3))


@given(grids, st.tuples(*[st.floats(0.3, 9)] * 3))
def test_a_new_grid_is_centred_and_never_empty(grid, size):
    for new in (grid.scaled(size), grid.with_voxel(size)):
        centres = [world(g.shape, g.affine).mean(axis=(0, 1, 2)) for g in (grid, new)]
        np.testing.assert_allclose(*centres, atol=1e-8)
    np.testing.assert_allclose(grid.with_voxel(size).voxel, size)


@given(grids, turns)
def test_turning_moves_no_voxel_and_can_be_undone(grid, turn):
    turned = turn.grid(grid)
    np.testing.assert_allclose(
        turn.data(world(grid.shape, grid.affine)), world(turned.shape, turned.affine), atol=1e-9
    )
    assert turn.inverse.grid(turned).matches(grid)


def test_matching_allows_rounding_but_no_shift():
    grid = Grid((200, 210, 220), OBLIQUE)
    assert grid.matches(Grid(grid.shape, OBLIQUE.astype(np.float32)))
    assert not grid.matches(grid.lattice(grid.shape, 1, (0, 0.1, 0)))


def test_a_singular_affine_is_refused():
    with pytest.raises(InputError, match="singular"):
        Grid((2, 3, 4), np.diag([1.0, 0, 1, 1]))


@pytest.mark.parametrize(("method", "order"), [("nearest", 0), ("linear", 1), ("spline", 3)])
def test_interpolators_are_scipys(method, order, rng):
    source = Grid((9, 10, 11), OBLIQUE)
    target = source.scaled((0.5, 1 / 3, 0.3))
    data = rng.normal(size=source.shape).astype(np.float32)
    expected = ndimage.affine_transform(
        data, target.indices_in(source), output_shape=target.shape, order=order, mode="nearest"
    )
    np.testing.assert_allclose(resampling.onto(data, source, target, method), expected, atol=1e-4)


def test_the_intensity_scale_ignores_air_and_outliers(rng):
    tissue = rng.uniform(100, 500, (20, 20, 20)).astype(np.float32)
    spiked = np.pad(tissue, 20)
    spiked[25, 25, 25:28] = [1e9, 1e7, -1e9]
    assert Scale.of(spiked).floor == 0
    assert Scale.of(spiked).span == pytest.approx(Scale.of(tissue).span, rel=0.01)
