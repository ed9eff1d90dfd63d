import json

import nibabel as nib
import numpy as np
import pytest
from helpers import load, mrsr, phantom, rician, save, voxels

from mrsr import api
from mrsr.io import images


def test_the_command_writes_a_series_its_residual_and_one_noise_map(tmp_path):
    (tmp_path / "in").mkdir()
    series = rician(np.stack([phantom((16, 18, 20))] * 9, -1), 25)
    scan, folders = save(tmp_path / "in/sub-1_bold.nii", series), [tmp_path / name for name in "abc"]
    mrsr("denoise", "--out-dir", folders[0], "--residual", folders[1], "--noise-map", folders[2], scan.parent)
    clean, removed, sigma = (load(next(folder.glob("*.nii"))) for folder in folders)
    np.testing.assert_allclose(clean + removed, series, atol=1e-3)
    np.testing.assert_allclose(sigma, np.full((16, 18, 20), 25), rtol=0.1)
    twice = ["--residual", tmp_path / "x.nii", "--noise-map", tmp_path / "x.nii"]
    assert b"its own name" in mrsr("denoise", *twice, scan, tmp_path / "y.nii", status=2).stderr


def test_the_command_finds_the_level_saves_the_residual_and_heeds_sigma(corner, tmp_path, out):
    scan, removed = save(tmp_path / "in.nii", rician(corner.data, 12)), tmp_path / "removed.nii"
    mrsr("denoise", "--residual", removed, scan, out)
    np.testing.assert_allclose(load(out) + load(removed), load(scan), atol=1e-3)
    assert images.read(out).provenance.sigma == pytest.approx(12, rel=0.1)
    assert np.std(voxels(api.Denoise(sigma=1)(nib.load(scan))) - load(scan)) < 0.3 * np.std(load(removed))


def test_infer_still_knows_the_acquisition_after_denoising(tmp_path):
    scan = save(tmp_path / "t2.nii", rician(phantom((30, 34, 14)), 20), np.diag([1, 1, 5, 1]))
    (tmp_path / "t2.json").write_text('{"MRAcquisitionType": "2D", "SliceThickness": 3}')
    piped = mrsr("denoise", "--method", "patch-pca", scan, "-").stdout
    assert json.loads(mrsr("info", "--json", "-", stdin=piped).stdout)["acquisition"][2] == "box 0.6"
