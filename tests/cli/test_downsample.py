import json

import nibabel as nib
import numpy as np
import pytest
from fsl.data.image import Image
from fsl.utils.image.resample import resample
from helpers import OBLIQUE, load, mrsr, phantom, refusal, save


@pytest.mark.parametrize("factor", ["2", "2.5", "1,1.05,4", "3.5,2,3"])
def test_the_fsl_kind_is_fslpys_resample(factor, tmp_path, out, rng):
    data = rng.uniform(0, 1000, (31, 42, 37)).astype(np.float32)
    source = save(tmp_path / "in.nii", data, OBLIQUE)
    mrsr("downsample", "--factor", factor, source, out)
    shape = np.round(data.shape / np.float64(factor.split(",")))
    expected, affine = resample(Image(str(source)), shape, dtype=np.float32, origin="corner")
    np.testing.assert_allclose(load(out), expected, atol=1e-4 * 1000)
    np.testing.assert_allclose(nib.load(out).affine, affine, atol=1e-4)


def test_noise_has_its_level_and_model(tmp_path, out):
    data = np.zeros((40, 40, 40), np.float32)
    data[:20] = 200
    source = save(tmp_path / "in.nii", data)
    for model, air in (("gaussian", 0), ("rician", 10 * np.sqrt(np.pi / 2))):
        mrsr("downsample", "--factor", 1, "--noise", 5, "--noise-model", model, source, out)
        assert load(out)[:20].std() == pytest.approx(10, rel=0.03)
        assert load(out)[20:].mean() == pytest.approx(air, abs=0.2)


def test_a_signed_scan_keeps_its_sign_under_noise(tmp_path, out):
    mrsr("downsample", "--factor", 2, "--noise", 1, save(tmp_path / "in.nii", -phantom()), out)
    assert load(out).mean() == pytest.approx(-phantom().mean(), rel=0.01)


def test_the_seed_decides_the_bytes(scan, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        mrsr("downsample", "--factor", 2, "--noise", 3, "--seed", seed, scan, tmp_path / f"{name}.nii.gz")
    a, b, c = ((tmp_path / f"{name}.nii.gz").read_bytes() for name in "abc")
    assert a == b != c


def test_the_acquisition_travels_down_a_pipe(scan):
    thick = mrsr(
        "downsample", "--voxel", "1,1,5", "--acquisition", "gaussian", "--slice-thickness", 4, scan, "-"
    )
    facts = json.loads(mrsr("info", "--json", "-", stdin=thick.stdout).stdout)
    assert facts["voxel_mm"] == [1, 1, 5]
    assert (facts["thick_axis"], facts["acquisition"][2], facts["known_from"]) == (
        2,
        "gaussian 0.8",
        "the header",
    )


def test_finer_voxels_are_refused(scan, out):
    assert "mrsr infer" in refusal("downsample", "--voxel", 0.5, scan, out)
    assert not out.exists()
