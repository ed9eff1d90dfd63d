import numpy as np
import pytest
from helpers import phantom, rician

from mrsr.estimation import coils

TRUTH = phantom((40, 44, 48))


@pytest.mark.parametrize("number", [4, 8, 32])
def test_air_gives_the_coils_and_their_noise(number, rng):
    scan = 20 * np.sqrt(rng.noncentral_chisquare(2 * number, (TRUTH / 20) ** 2))
    assert coils.from_air(scan, lambda: 20) == pytest.approx((number, 20), rel=0.07)
    assert coils.from_air(scan * (TRUTH > 0), lambda: 20) is None


@pytest.mark.parametrize("darkest", [0, 60, 100, 200])
def test_neither_rician_air_nor_a_dark_even_tissue_is_a_floor(darkest):
    assert coils.from_air(rician(np.maximum(TRUTH, darkest), 20), lambda: 20) is None


@pytest.mark.parametrize("offset", [30, 70, 140])
def test_an_offset_is_no_floor(offset):
    assert coils.from_air(rician(TRUTH, 20) + offset, lambda: 20) is None
