import numpy as np
import pytest
from helpers import AFFINES, STRAIGHT, world
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation
from skimage.measure import block_reduce

from mrsr.image.acquisition import KINDS, Profile
from mrsr.image.grid import Grid
from mrsr.physics.operators import SeparableOperator

shapes = st.tuples(*[st.integers(1, 24)] * 3)
factors = st.tuples(*[st.floats(1, 8)] * 3)
profiles = st.builds(Profile, st.sampled_from(KINDS), st.floats(0.5, 1.5), st.booleans())


def operator(shape, factor, profile, affine=STRAIGHT):
    fine = Grid(shape, affine)
    return SeparableOperator(fine, fine.scaled(factor), [profile] * 3)


@given(shapes, factors, profiles, st.tuples(*[st.slices(40)] * 3))
def test_a_part_of_the_inverse_equals_that_part_of_the_whole(shape, factor, profile, box):
    op = operator(shape, factor, profile)
    scan = np.random.default_rng(0).normal(size=op.coarse.shape)
    assume((whole := op.wiener(scan)[box]).size)
    np.testing.assert_allclose(op.wiener(scan, box), whole, atol=1e-9)


@given(shapes, factors, profiles)
def test_the_adjoint_preserves_inner_products(shape, factor, profile):
    op, rng = operator(shape, factor, profile), np.random.default_rng(0)
    x, y = rng.normal(size=op.fine.shape), rng.normal(size=op.coarse.shape)
    assert np.vdot(op.forward(x), y) == pytest.approx(np.vdot(x, op.adjoint(y)))


@given(shapes, factors, profiles, st.floats(0.001, 10))
def test_the_proximal_step_leaves_no_gradient(shape, factor, profile, weight):
    op, rng = operator(shape, factor, profile), np.random.default_rng(0)
    image, scan = rng.normal(size=op.fine.shape), rng.normal(size=op.coarse.shape)
    x = op.prox(image, scan, weight)
    np.testing.assert_allclose(op.adjoint(op.forward(x) - scan) + weight * (x - image), 0, atol=1e-4)


def test_a_tilted_grid_is_refused():
    fine, tilt = Grid((30, 34, 38), STRAIGHT), np.eye(4)
    tilt[:3, :3] = Rotation.from_euler("x", 5, degrees=True).as_matrix()
    with pytest.raises(ValueError, match="parallel"):
        SeparableOperator(fine, Grid(fine.shape, tilt).scaled(2), [Profile("box")] * 3)


@given(shapes, factors, profiles)
def test_a_constant_survives_both_ways_up_to_the_edges(shape, factor, profile):
    op = operator(shape, factor, profile)
    np.testing.assert_allclose(op.forward(np.ones(op.fine.shape)), 1, atol=1e-6)
    np.testing.assert_allclose(op.wiener(np.ones(op.coarse.shape)), 1, atol=1e-6)


@given(shapes, factors, profiles, st.integers(0, 2))
def test_flipping_and_scanning_commute(shape, factor, profile, axis):
    op, x = operator(shape, factor, profile), np.random.default_rng(0).normal(size=shape)
    np.testing.assert_allclose(op.forward(np.flip(x, axis)), np.flip(op.forward(x), axis), atol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_the_inverse_explains_the_scan(kind, rng):
    op = operator((31, 36, 41), (2, 2.5, 4), Profile(kind))
    scan = op.forward(ndimage.gaussian_filter(rng.normal(size=op.fine.shape), 1.5))
    assert np.std(op.forward(op.wiener(scan)) - scan) < 0.01 * np.std(scan)


@pytest.mark.parametrize("affine", AFFINES.values(), ids=AFFINES)
@pytest.mark.parametrize("kind", KINDS)
def test_a_ramp_keeps_its_place_in_the_world(kind, affine):
    op = operator((45, 51, 59), (1.5, 2.5, 3.3), Profile(kind, 0.8, wraps=False), affine)
    fine, coarse = (world(g.shape, g.affine) @ [0.48, -0.8, 0.36] for g in (op.fine, op.coarse))
    scan = op.forward(fine)
    # In mm: a shift shows in the mean, and ripple, where nothing damps it, in the maximum.
    for error, margin in ((scan - coarse, 4), (op.wiener(scan) - fine, 14)):
        inner = error[(slice(margin, -margin),) * 3]
        assert abs(inner.mean()) < 1e-3 and np.abs(inner).max() < (
            0.2 if kind in ("kspace", "point") else 0.08
        )


def test_box_is_the_block_mean(rng):
    x = rng.normal(size=(8, 9, 20))
    np.testing.assert_allclose(
        operator(x.shape, (2, 3, 4), Profile("box")).forward(x),
        block_reduce(x, (2, 3, 4), np.mean),
        atol=1e-10,
    )


def test_gaussian_is_scipys_filter_at_the_slices(rng):
    x = rng.normal(size=(4, 5, 45))
    expected = ndimage.gaussian_filter1d(x, 0.8 * 5 / 2.3548, axis=2)[..., 2::5]
    np.testing.assert_allclose(
        operator(x.shape, (1, 1, 5), Profile("gaussian", 0.8)).forward(x), expected, atol=1e-4
    )
