"""A T2 map that was fitted with no mask."""

import numpy as np
import pytest
from helpers import image_of, rician, voxels
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from mrsr import api
from mrsr.estimation import wild_air

THICK, SHAPE = np.diag([1, 1, 4, 1.0]), (72, 72, 12)
RADIUS = np.hypot(*np.indices(SHAPE)[:2] - 35.5)
HEAD, MATTER, LESION = RADIUS < 26, (RADIUS > 6) & (RADIUS < 20), RADIUS < 2
TRUTH = 70 + 20.0 * LESION


def t2_map():
    early, late = (rician(1000 * HEAD * np.exp(-echo / TRUTH), 8, echo) for echo in (20, 100))
    return np.abs(80 / np.log(early / late)).clip(0, 2000)


@pytest.mark.parametrize(
    "command", [lambda: api.Infer(voxel=(1, 1, 2)), api.Denoise], ids=["infer", "denoise"]
)
def test_its_values_and_a_small_lesion_are_kept(command):
    result = voxels(command()(image_of(t2_map(), THICK))).reshape(*SHAPE, -1).mean(3)
    assert result[MATTER].mean() == pytest.approx(70, rel=0.01)
    assert result[LESION].mean() - 70 > 17


def test_its_air_does_not_ring_through_the_tissue():
    restored = api.Infer(factor=(2, 2, 1), acquisition="kspace")(image_of(t2_map(), THICK))
    assert voxels(restored)[::2, ::2][MATTER].std() < 1.2 * t2_map()[MATTER].std()


def test_the_uncertainty_of_its_air_is_large():
    deviation = voxels(api.Uncertainty(factor=(1, 1, 2))(image_of(t2_map(), THICK)))[..., ::2]
    assert np.median(deviation[~HEAD]) > 0.5 * t2_map()[~HEAD].std() > 10 * np.median(deviation[MATTER])


def test_its_air_is_zeroed_and_its_tissue_is_not():
    zeroed = wild_air.zeroed(t2_map())
    assert zeroed[RADIUS < 12].all()
    assert zeroed[~HEAD].any(axis=-1).mean() < 0.02


def test_it_is_found_once_resampled_or_padded():
    assert wild_air.is_present(ndimage.shift(t2_map(), (0.4, 0.4, 0), order=1, mode="nearest"))
    assert wild_air.is_present(np.pad(t2_map(), ((8, 8), (8, 8), (0, 0))))


@given(corner=st.tuples(*[st.integers(0, 30)] * 3), sigma=st.floats(0, 30))
def test_no_part_of_a_scan_has_it_however_noisy(corner, sigma, brain):
    assert not wild_air.is_present(rician(brain.data[*(slice(c, c + 40) for c in corner)], sigma))
