import json

import numpy as np
import pytest
from helpers import image_of, mrsr, rician, save
from scipy import ndimage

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
