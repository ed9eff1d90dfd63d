"""Removing noise takes nothing that the scan plainly shows."""

import numpy as np
import pytest
from helpers import image_of, phantom, rician, voxels

from mrsr import api

SHAPE, THICK = (56, 56, 10), np.diag([1, 1, 4, 1.0])
TISSUE = np.pad(phantom((50, 50, 10)) / 4 + 700, ((3, 3), (3, 3), (0, 0)))
PATCH, CORE = np.s_[30:52, 30:52, 2:8], np.s_[35:47, 35:47, 3:7]


@pytest.fixture(scope="module")
def infer():
    command = api.Infer(acquisition="box")
    return lambda data: voxels(command(image_of(data, THICK))).reshape(*SHAPE, 4).mean(3)


def test_a_deep_dot_of_one_pixel_stays(infer):
    dots, marked = np.s_[10:50:9, 10:50:9, 2:8:4], TISSUE.copy()
    marked[dots] -= 350
    assert (infer(rician(TISSUE, 20)) - infer(rician(marked, 20)))[dots].mean() > 0.82 * 350


@pytest.mark.parametrize("sigma", [35, 70], ids=["noisy", "denoised first"])
def test_dim_tissue_does_not_fade_to_air(sigma, infer):
    truth = TISSUE.copy()
    truth[PATCH] = 1.5 * sigma
    assert infer(rician(truth, sigma))[CORE].mean() == pytest.approx(1.5 * sigma, rel=0.13)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_weaker_sign_of_a_subtraction_stays(sign, infer, rng):
    truth = np.zeros(SHAPE)
    truth[4:26, 4:26, 2:8], truth[PATCH] = 900, -60
    assert infer(sign * truth + rng.normal(0, 20, SHAPE))[CORE].mean() == pytest.approx(-60 * sign, abs=6)
