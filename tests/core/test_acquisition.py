import numpy as np
import pytest
from helpers import AFFINES, STRAIGHT, world
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import ndimage, signal
from skimage.measure import block_reduce

from mrsr.image import kernels, separable
from mrsr.image.acquisition import KINDS, Profile
from mrsr.image.grid import Grid, Sampling
from mrsr.physics import operators
from mrsr.physics.operators import Acquisition

shapes = st.tuples(*[st.integers(1, 24)] * 3)
factors = st.tuples(*[st.floats(1, 8)] * 3)
profiles = st.builds(Profile, st.sampled_from(KINDS), st.floats(0.5, 1.5), st.booleans())


def operator(shape, factor, profile, affine=STRAIGHT):
    fine = Grid(shape, affine)
    return Acquisition(fine, fine.scaled(factor), [profile] * 3)


@given(shapes, factors, profiles, st.tuples(*[st.slices(40)] * 3))
def test_a_part_of_the_inverse_equals_that_part_of_the_whole(shape, factor, profile, box):
    op = operator(shape, factor, profile)
    scan = np.random.default_rng(0).normal(size=op.coarse.shape)
    assume((whole := op.inverse(scan)[box]).size)
    np.testing.assert_allclose(separable.part(op.inverses, scan, box), whole, atol=1e-9)


@given(shapes, factors, profiles)
def test_a_constant_survives_both_ways_up_to_the_edges(shape, factor, profile):
    op = operator(shape, factor, profile)
    np.testing.assert_allclose(op.forward(np.ones(op.fine.shape)), 1, atol=1e-6)
    np.testing.assert_allclose(op.inverse(np.ones(op.coarse.shape)), 1, atol=1e-6)


@given(shapes, factors, profiles, st.integers(0, 2))
def test_flipping_and_scanning_commute(shape, factor, profile, axis):
    op, x = operator(shape, factor, profile), np.random.default_rng(0).normal(size=shape)
    np.testing.assert_allclose(op.forward(np.flip(x, axis)), np.flip(op.forward(x), axis), atol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_the_inverse_explains_the_scan(kind, rng):
    op = operator((31, 36, 41), (2, 2.5, 4), Profile(kind))
    scan = op.forward(ndimage.gaussian_filter(rng.normal(size=op.fine.shape), 1.5))
    assert np.std(op.forward(op.inverse(scan)) - scan) < 0.01 * np.std(scan)


@pytest.mark.parametrize("affine", AFFINES.values(), ids=AFFINES)
@pytest.mark.parametrize("kind", KINDS)
def test_a_ramp_keeps_its_place_in_the_world(kind, affine):
    op = operator((45, 51, 59), (1.5, 2.5, 3.3), Profile(kind, 0.8, wraps=False), affine)
    fine, coarse = (world(g.shape, g.affine) @ [0.48, -0.8, 0.36] for g in (op.fine, op.coarse))
    scan = op.forward(fine)
    # In mm: a shift shows in the mean, and ripple, where nothing damps it, in the maximum.
    for error, margin in ((scan - coarse, 4), (op.inverse(scan) - fine, 14)):
        inner = error[(slice(margin, -margin),) * 3]
        assert abs(inner.mean()) < 1e-3 and np.abs(inner).max() < (
            0.2 if kind in ("kspace", "point") else 0.08
        )


@pytest.mark.parametrize(("length", "count"), [(24, 12), (25, 12), (24, 7), (25, 9)])
def test_fourier_kernel_is_scipys_resample_both_ways(length, count, rng):
    x, y = rng.normal(size=length), rng.normal(size=count)
    down = kernels.fourier(Sampling(length, count, 0, length / count), wraps=True)
    up = kernels.fourier(Sampling(count, length, 0, count / length), wraps=True)
    np.testing.assert_allclose(down @ x, signal.resample(x, count), atol=1e-10)
    np.testing.assert_allclose(up @ y, signal.resample(y, length), atol=1e-10)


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


@pytest.mark.parametrize("periodic", [True, False])
def test_wrapped_kspace_is_told_from_cropped(periodic, rng):
    image = ndimage.gaussian_filter(rng.normal(size=(60, 20, 20)), 1) + np.linspace(0, 3, 60)[:, None, None]
    at = Sampling(60, 30, 0.5, 2)
    assert operators.wraps(np.tensordot(kernels.fourier(at, periodic), image, 1), 0, at) == periodic
