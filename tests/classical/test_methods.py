import numpy as np
import pytest
from helpers import image_of, load, mrsr, psnr, rician, save, voxels

from mrsr import api
from mrsr.utils import resources


@pytest.fixture(scope="module")
def truth(brain):
    return image_of(brain.data[24:, 16:64, 10:58])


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


def test_the_gate_gains_where_the_literal_rule_damages(brain, tmp_path, out):
    def gain(method, percent):
        noisy = save(tmp_path / "in.nii", rician(brain.data, percent * 2.54))
        mrsr("denoise", "--method", method, noisy, out)
        return psnr(load(out), brain.data) - psnr(load(noisy), brain.data)

    assert gain("patch-pca", 5) > 6
    assert gain("patch-pca", 1) > 0 > gain("patch-pca-literal", 1)


def test_threads_do_not_change_the_result(brain, monkeypatch):
    noisy, results = image_of(rician(brain.data[:40], 10)), []
    for count in (1, 3):
        monkeypatch.setattr(resources, "threads", lambda count=count: count)
        results.append(voxels(api.Denoise("patch-pca")(noisy)))
    np.testing.assert_array_equal(*results)
