import numpy as np
import pytest
from helpers import COLIN, load
from scipy import ndimage, signal

from mrsr.estimation import zero_filling

HEAD = load(COLIN)[::2, ::2]


@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize(("measured", "stored"), [(45, 90), (60, 90), (40, 120)])
def test_the_measured_band_is_found(measured, stored, cropped):
    filled = np.abs(signal.resample(signal.resample(HEAD, measured, axis=2), stored, axis=2))
    found = zero_filling.bands(filled[..., 9:-13] if cropped else filled)
    assert found == pytest.approx((1, 1, measured / stored), abs=0.06 if cropped else 0.035)


@pytest.mark.parametrize("sigma", [0, 1, 2, 4])
@pytest.mark.parametrize("step", [2, 5])
def test_neither_blur_nor_banding_passes_for_it(step, sigma):
    slices = ndimage.gaussian_filter1d(HEAD, sigma + 1e-3, 2)[..., ::step]
    assert zero_filling.bands(slices * (1 + 0.1 * (-1) ** np.arange(slices.shape[2])))[2] == 1
