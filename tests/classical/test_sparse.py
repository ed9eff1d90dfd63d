import pytest
from helpers import image_of, psnr, voxels

from mrsr import api


@pytest.fixture(scope="module")
def truth(brain):
    return image_of(brain.data[36:, 22:58, 16:52])


@pytest.mark.parametrize("noise", [0, 2])
def test_sparse_leads_its_baselines_and_they_lead_a_spline(noise, truth):
    low = api.Downsample(factor=2, noise=noise)(truth)
    sparse, nlm3d, lrtv, spline = (
        psnr(voxels(api.Infer(model, like=truth)(low)), voxels(truth))
        for model in ("sparse", "nlm3d", "lrtv", "spline")
    )
    assert sparse > max(nlm3d, lrtv) and min(nlm3d, lrtv) > spline + 0.5
    assert noise or sparse > spline + 2.5


def test_sparse_takes_any_factor(truth):
    low = api.Downsample(factor=(1.4, 1, 3.5), acquisition="gaussian")(truth)
    sparse, wiener = (
        psnr(voxels(api.Infer(m, like=truth)(low)), voxels(truth)) for m in ("sparse", "wiener")
    )
    assert sparse > wiener
