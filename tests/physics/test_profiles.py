import numpy as np
import pytest

from mrsr.image.acquisition import Profile
from mrsr.physics import profiles

FREQUENCIES = np.array([0.3, 0.6, 0.9])


@pytest.mark.parametrize(
    ("profile", "expected"),
    [
        (Profile("box"), np.sinc(FREQUENCIES / 2)),
        (Profile("gaussian", 0.8), np.exp(-0.5 * (np.pi * FREQUENCIES * 0.8 / 2.3548) ** 2)),
        (Profile("kspace"), np.ones(3)),
    ],
)
def test_a_response_is_the_profiles_fourier_transform(profile, expected):
    np.testing.assert_allclose(profiles.response(profile, tuple(FREQUENCIES)), expected, atol=0.03)
