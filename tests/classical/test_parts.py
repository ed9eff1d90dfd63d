import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from mrsr.classical import differences, gradient_profile, lrtv, nonlocal_means, patches


@given(
    st.tuples(*[st.integers(1, 14)] * 3),
    st.sampled_from([((5, 5, 1), 1), ((1, 5, 5), 1), ((3, 3, 3), 2)]),
    st.tuples(*[st.integers(0, 1)] * 3),
    st.booleans(),
)
def test_unchanged_patches_merge_to_the_image(shape, layout, shift, tapered):
    image = np.random.default_rng(0).random(shape, np.float32)
    lattice = patches.Lattice(shape, *layout, shift, tapered)
    np.testing.assert_allclose(lattice.filtered(image, lambda rows: rows), image, atol=1e-5)


def test_flattened_patches_merge_to_a_double_box_filter(rng):
    image = rng.random((70, 60, 40), np.float32)
    merged = patches.Lattice(image.shape, (5, 1, 5)).filtered(
        image, lambda r: 0 * r + r.mean(1, keepdims=True)
    )
    expected = ndimage.uniform_filter(ndimage.uniform_filter(image, (5, 1, 5)), (5, 1, 5))
    np.testing.assert_allclose(merged[2:-2, :, 2:-2], expected[2:-2, :, 2:-2], atol=1e-5)


def test_divergence_is_the_gradients_negative_adjoint(rng):
    x, y = rng.random((2, 5, 6, 7), np.float32)
    field = differences.gradient(y)
    assert np.vdot(differences.gradient(x), field) == pytest.approx(
        -np.vdot(x, differences.divergence(field)), 1e-4
    )


def test_shrinking_is_the_svds(rng):
    image = rng.random((5, 6, 7), np.float32)
    u, s, v = np.linalg.svd(np.moveaxis(image, 1, 0).reshape(6, -1), full_matrices=False)
    expected = np.moveaxis((u * np.maximum(s - 1.6, 0) @ v).reshape(6, 5, 7), 0, 1)
    np.testing.assert_allclose(lrtv.shrunk(image, 1, 1.6), expected, atol=1e-4)


def test_non_local_means_equals_a_plain_loop(rng):
    image, h, at = rng.random((11, 12, 60), np.float32), 0.2, np.array([5, 6, 47])

    def patch(centre):
        return image[tuple(slice(c - 1, c + 2) for c in centre)]

    near = [patch(at + offset - 3) for offset in np.array(list(np.ndindex(7, 7, 7)))]
    near = [p for p in near if abs(p.mean() - patch(at).mean()) <= 0.6 * h]
    weights = [np.exp(-max(np.mean((p - patch(at)) ** 2) / (2 * h * h) - 1, 0)) for p in near]
    expected = np.average([p[1, 1, 1] for p in near], weights=weights)
    assert nonlocal_means.filtered(image, np.full_like(image, h))[*at] == pytest.approx(expected, 1e-4)


def test_beta_recovers_a_known_loss_of_sharpness(rng):
    wanted = rng.gamma(3, size=20_000)
    np.testing.assert_allclose(gradient_profile.ratios(wanted / 1.8, wanted, 2), 1.8, atol=0.051)


def test_the_constraint_steepens_a_blurred_edge():
    step = np.broadcast_to(np.arange(40, dtype=np.float32) >= 20, (40, 40, 40))
    # This needs a β of 2.5. Past the largest, 4, no candidate would fit and rounding would choose.
    blurred = (
        ndimage.gaussian_filter(step.astype(np.float32), 1) * np.linspace(1, 2, 40, dtype=np.float32)[:, None]
    )
    sharp = step * np.linspace(1, 2, 40, dtype=np.float32)[:, None]
    change = gradient_profile.Constraint(sharp, blurred, 2).step(blurred)
    assert change[20, 20, 19] < 0 < change[20, 20, 20]
