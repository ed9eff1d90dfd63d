import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from mrsr.classical import patches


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
