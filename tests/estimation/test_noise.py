import json

import numpy as np
import pytest
from helpers import image_of, mrsr, rician, save
from scipy import ndimage, signal

from mrsr import api
from mrsr.estimation import noise
from mrsr.io import images


def test_infer_denoise_and_info_find_one_level(brain, tmp_path):
    data, affine = rician(brain.data[..., ::4], 4), np.diag([1, 1, 4, 1])
    shown = json.loads(mrsr("info", "--json", save(tmp_path / "t2.nii", data, affine)).stdout)["noise"]
    restored, denoised = (
        images.from_image(command(image_of(data, affine)), "").provenance
        for command in (api.Infer("wiener"), api.Denoise())
    )
    assert shown == pytest.approx(4, rel=0.15)
    assert (restored.acquisition.noise, denoised.sigma) == pytest.approx((shown, shown), rel=1e-3)


def test_noise_that_a_vendors_filter_has_correlated_is_found(brain, rng):
    grain = ndimage.gaussian_filter(rng.normal(size=brain.grid.shape), (0.6, 0.6, 0))
    assert noise.level(np.float32(brain.data + 4 * grain / grain.std()), brain.grid) == pytest.approx(
        4, rel=0.3
    )


def test_zero_filling_does_not_raise_the_level(brain, rng):
    def refilled(x):
        for axis, side in enumerate(x.shape):
            x = signal.resample(signal.resample(x, side // 2, axis=axis), side, axis=axis)
        return x

    grain = refilled(rng.normal(size=brain.grid.shape))
    scan = np.float32(refilled(brain.data) + 3 * grain / grain.std())
    level = noise.level(scan, brain.grid)
    assert level == pytest.approx(3, rel=0.2)
    assert images.from_image(api.Denoise()(image_of(scan)), "").provenance.sigma == pytest.approx(level, 1e-3)


@pytest.mark.parametrize("blank", [[2, 10, 17], [0, 15], [5, 6, 7, 14]], ids=str)
def test_blank_slices_do_not_hide_the_noise(blank, brain):
    data, affine = rician(brain.data[..., ::4], 4), np.diag([1, 1, 4, 1])
    data[..., blank] = 0
    restored, denoised = (
        images.from_image(command(image_of(data, affine)), "").provenance
        for command in (api.Infer("wiener"), api.Denoise())
    )
    assert (restored.acquisition.noise, denoised.sigma) == pytest.approx((4, 4), rel=0.15)


def test_it_is_found_in_a_clipped_scan(brain):
    noisy = rician(brain.data, 5)
    assert noise.level(noisy.clip(max=np.percentile(noisy, 60)), brain.grid) == pytest.approx(5, rel=0.25)
