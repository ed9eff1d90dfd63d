import numpy as np
import pytest

from mrsr.image import kernels
from mrsr.image.grid import Sampling
from mrsr.neural.data import slice_profiles
from mrsr.neural.data.distributions import Uniform
from mrsr.neural.data.slice_profiles import DISTANCES, SequenceRanges


def width(spacing=1.0, seed=0, **ranges):
    profile = slice_profiles.draw(spacing, SequenceRanges(**ranges), np.random.default_rng(seed))
    return np.mean(profile > profile.max() / 2) * np.ptp(DISTANCES)


def test_slices_are_about_as_thick_as_stated_or_thinner():
    widths = [width(seed=seed) for seed in range(50)]
    assert 0.6 < min(widths) < np.median(widths) < 0.95 < max(widths) < 1.2


def test_cross_talk_narrows_slices_unless_they_are_far_apart():
    none, much = ({"cross_talk": Uniform(x, x), "excitation_width": Uniform(1, 1)} for x in (0, 0.9))
    assert width(**much) < 0.96 * width(**none)
    assert width(2.5, **much) == pytest.approx(width(2.5, **none), abs=0.01)


def test_a_flat_profile_gives_the_matrix_of_a_box():
    at = Sampling(20, 4, 1, 5)
    flat = np.clip((0.5 - np.abs(DISTANCES)) / (DISTANCES[1] - DISTANCES[0]) + 0.5, 0, 1)
    np.testing.assert_allclose(
        slice_profiles.matrix(flat, 4, at.positions, 20), kernels.box(at, 4), atol=0.01
    )
