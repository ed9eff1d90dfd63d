import numpy as np
import pytest
from helpers import OBLIQUE, STRAIGHT, world
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from mrsr.image import labels, resampling
from mrsr.image.grid import Grid
from mrsr.image.provenance import Provenance
from mrsr.image.volume import Volume

FINE = Grid((44, 48, 52), STRAIGHT)
THICK = FINE.scaled((1, 1, 6.5))
TILTED = Grid((90, 90, 90), OBLIQUE).lattice((90, 90, 90), 1, -12)


def onto(data, source, target):
    return labels.onto(Volume(np.float32(data), source), target, Provenance("infer")).data


def ball(grid, centre, radius):
    return np.linalg.norm(world(grid.shape, grid.affine) - centre, axis=-1) < radius


@pytest.mark.parametrize("target", [FINE, TILTED], ids=["parallel", "oblique"])
def test_each_lesion_keeps_its_own_volume_and_place(target):
    lesions = [ball(THICK, *each) for each in [((9, 9, 15), 2.2), ((30, 12, 23), 5), ((20, 34, 30), 11)]]
    found, count = ndimage.label(onto(sum(lesions), THICK, target))
    parts = sorted((found == number for number in range(1, count + 1)), key=np.sum)
    for before, after in zip(lesions, parts, strict=True):
        assert after.sum() == pytest.approx(6.5 * before.sum(), rel=0.02, abs=2)
        centres = (world(g.shape, g.affine)[m].mean(0) for g, m in ((THICK, before), (target, after)))
        np.testing.assert_allclose(*centres, atol=0.5)


def test_outlines_are_truer_than_nearest_neighbours():
    truth, thick = (ball(grid, (22, 24, 25), 16) for grid in (FINE, THICK))
    nearest = resampling.onto(np.float32(thick), THICK, FINE, "nearest")
    assert (onto(thick, THICK, FINE) != truth).sum() < 0.75 * (nearest != truth).sum()


@settings(max_examples=12)
@given(st.integers(0, 99), st.tuples(*[st.sampled_from([0.4, 0.5, 1, 1.5])] * 3))
def test_an_atlas_gains_no_value_and_no_hole_and_keeps_its_volumes(seed, factor):
    source = Grid((20, 22, 18), STRAIGHT)
    fields = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=(4, *source.shape)), (0, 2, 2, 2)
    )
    atlas = np.array([-3, 2, 41, 2035])[fields.argmax(0)]
    result = onto(atlas, source, source.scaled(factor))
    assert result.dtype == np.int16 and np.isin(result, atlas).all()
    for value in np.unique(atlas):
        assert (result == value).mean() == pytest.approx((atlas == value).mean(), rel=0.04, abs=0.002)


def test_labels_end_with_their_field_of_view_and_gain_no_zero():
    cord = np.where(np.linalg.norm(world(THICK.shape, THICK.affine)[..., :2] - 22, axis=-1) < 5, 5, -1)
    result = onto(cord, THICK, TILTED.lattice((90, 90, 90), 1, -12))
    assert {*np.unique(result)} == {-1, 5}
    assert (result == 5).sum() == pytest.approx(6.5 * (cord == 5).sum(), rel=0.02)


def test_a_series_of_masks_and_a_grid_that_misses_them():
    masks = np.stack([ball(THICK, (9, 9, 15), 4), np.zeros(THICK.shape)], -1)
    result = onto(masks, THICK, FINE)
    assert result.dtype == np.uint8 and result[..., 0].any() and not result[..., 1].any()
    assert not onto(masks, THICK, FINE.lattice((5, 5, 5), 1, 38)).any()
