import nibabel as nib
import numpy as np
import pytest
from helpers import image_of, rician, voxels

from mrsr import api

THICK = nib.affines.from_matvec(np.diag([1, 1, 4]), (0, 0, 1.5))


@pytest.fixture(scope="module")
def truth(brain):
    data = brain.data[24:, 16:64, 10:58]
    return data / np.percentile(data, 99)


def sliced(truth):
    return truth.reshape(48, 48, 12, 4).mean(3)


def test_each_volume_of_a_series_is_restored_as_it_would_be_alone(truth):
    infer = api.Infer(slice_thickness=4)
    scans = [rician(sliced(truth) * signal, 0.02, n) for n, signal in enumerate([1, 0.15])]
    series = voxels(infer(image_of(np.stack(scans, 3), THICK)))
    for number, scan in enumerate(scans):
        np.testing.assert_allclose(series[..., number], voxels(infer(image_of(scan, THICK))), atol=1e-3)


def test_the_uncertainty_holds_what_the_denoiser_got_wrong(truth):
    scan = image_of(rician(sliced(truth), 0.15), THICK)
    deviation, image = (voxels(each(slice_thickness=4)(scan)) for each in (api.Uncertainty, api.Infer))
    assert 0.85 < np.mean((np.abs(image - truth) < 1.645 * deviation)[truth > 0.08]) < 0.97


@pytest.mark.parametrize("sigma", [0.04, 0.1])
def test_no_rician_bias_is_taken_from_a_map(sigma, truth, rng):
    values = 0.25 + sliced(truth) * (sliced(truth) > 0.3)
    values[:4] = 0
    scan = image_of((values + sigma * rng.normal(size=values.shape)).clip(0) * (values > 0), THICK)
    result = sliced(voxels(api.Infer(slice_thickness=4, kind="map")(scan)))
    # That bias is sigma² / 2 where the value is 1, and more in the dark.
    assert abs((result - voxels(scan))[values > 0].mean()) < sigma**2 / 3
