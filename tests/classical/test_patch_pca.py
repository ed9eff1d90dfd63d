import numpy as np
from helpers import image_of, load, mrsr, psnr, rician, save, voxels

from mrsr import api
from mrsr.classical import patches
from mrsr.utils import resources


def test_the_gate_gains_where_the_literal_rule_damages(corner, tmp_path, out):
    truth = corner.data[16:, 8:40, 8:40]

    def gain(method, percent):
        noisy = save(tmp_path / "in.nii", rician(truth, percent * 2.54))
        mrsr("denoise", "--method", method, noisy, out)
        return psnr(load(out), truth) - psnr(load(noisy), truth)

    assert gain("patch-pca", 5) > 6
    assert gain("patch-pca", 1) > 0 > gain("patch-pca-literal", 1)


def test_threads_do_not_change_the_result(brain, monkeypatch):
    monkeypatch.setattr(patches, "SLAB", 2**16)
    noisy, results = image_of(rician(brain.data[16:40, :28, :32], 10)), []
    for count in (1, 3):
        monkeypatch.setattr(resources, "threads", lambda count=count: count)
        results.append(voxels(api.Denoise("patch-pca")(noisy)))
    np.testing.assert_array_equal(*results)
