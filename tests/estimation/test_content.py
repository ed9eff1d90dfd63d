"""Images that are not magnitudes on a background of zero, through the classes that the commands call."""

from functools import cache

import nibabel as nib
import numpy as np
import pytest
from helpers import OBLIQUE, image_of, mrsr, phantom, refusal, rician, save, voxels
from scipy import ndimage

from mrsr import api

THICK = np.diag([1, 1, 3, 1.0])
RADIUS = np.linalg.norm((np.indices((30, 34, 14)).T - [14.5, 16.5, 6.5]) * [1, 1, 3], axis=-1).T
INSIDE = RADIUS < 13
TISSUE = rician(phantom((30, 34, 14)) + 100, 10)
TILTED = image_of(np.zeros((44, 44, 44)), OBLIQUE @ nib.affines.from_matvec(np.eye(3), [-6, -4, -6]))
COMMANDS = {
    "lean": lambda: api.Infer(),
    "spline": lambda: api.Infer("spline"),
    "oblique": lambda: api.Infer("wiener", like=TILTED),
    "denoise": lambda: api.Denoise(),
}


@cache
def command(name):
    return COMMANDS[name]()


def run(name, data):
    return voxels(command(name)(image_of(data, THICK)))


def statistical_map():
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=INSIDE.shape), (1.5, 1.5, 0.6))
    return np.float32((field / field.std() - 8 * np.exp(-((RADIUS / 6) ** 2))) * INSIDE)


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize("value", [-0.005, -1024, 4095, np.nan])
def test_a_background_comes_back_as_it_was_and_never_reaches_the_tissue(value, name):
    plain, padded = (run(name, np.where(INSIDE, TISSUE, v)) for v in (0, value))
    outside = np.isclose(padded, value, equal_nan=True, atol=0, rtol=1e-6)
    assert outside.mean() > 0.5 and not plain[outside].any()
    np.testing.assert_allclose(padded[~outside], plain[~outside], rtol=1e-5)


@pytest.mark.parametrize("name", ["lean", "spline", "oblique"])
def test_a_masks_volume_is_kept_on_any_grid(name):
    assert np.count_nonzero(run(name, TISSUE * INSIDE)) == pytest.approx(3 * INSIDE.sum(), rel=0.02)


def test_padding_stays_out_of_a_simulated_scan_and_of_an_uncertainty_map():
    padded = image_of(np.where(INSIDE, TISSUE, -1024), THICK)
    low = voxels(api.Downsample(factor=(2, 2, 1))(padded))
    assert (low == -1024).any() and low[low != -1024].min() > 0
    deviation, image = map(voxels, api.Uncertainty().outputs(padded))
    np.testing.assert_array_equal(deviation == 0, image == -1024)


@pytest.mark.parametrize("name", COMMANDS)
def test_both_signs_are_treated_alike(name):
    for signed in (statistical_map(), (TISSUE - TISSUE[INSIDE].mean()) * INSIDE):
        np.testing.assert_allclose(run(name, -signed), -run(name, signed), atol=1e-5)


@pytest.mark.parametrize("name", ["lean", "oblique"])
def test_a_statistical_map_keeps_its_mean_and_its_cluster(name):
    t = statistical_map()
    restored = run(name, t)
    assert restored.sum() / 3 == pytest.approx(t.sum(), rel=0.03)
    assert (restored < -3.1).sum() / 3 == pytest.approx((t < -3.1).sum(), rel=0.08)


def test_a_map_that_is_mostly_noise_is_not_denoised(rng):
    z = np.float32(rng.normal(size=INSIDE.shape))
    np.testing.assert_allclose(run("lean", z)[..., 1::3], z, atol=1e-3)


@pytest.mark.parametrize("name", ["lean", "spline", "oblique"])
def test_a_masked_quantitative_map_has_no_false_rim(name):
    t1 = run(name, (1200 + 5 * RADIUS) * INSIDE)
    assert 1180 < t1[t1 != 0].min() < t1.max() < 1290


def test_saturated_tissue_is_not_taken_for_a_mask(brain):
    truth = np.minimum(brain.data[30:, :48, :48] * 2.6, 255)
    restored = run("lean", truth.reshape(42, 48, 16, 3).mean(-1).round())
    assert np.abs(restored - truth).mean() < 4


def test_probabilities_stay_between_zero_and_one():
    restored = run("lean", np.clip((12 - RADIUS) / 2, 0, 1))
    assert (restored.min(), restored.max()) == (0, 1)


def test_a_ct_is_only_interpolated_and_has_air_beyond_its_field_of_view(rng):
    ct = np.select([RADIUS < 10, RADIUS < 13], [30, 1100], -1000) + rng.normal(0, 5, RADIUS.shape)
    np.testing.assert_allclose(run("lean", ct), run("spline", ct), atol=0.01)
    assert run("oblique", ct)[0, 0].max() < -950


def test_each_volume_of_a_signed_series_keeps_its_own_scale(rng):
    noisy = statistical_map() + np.float32(rng.normal(0, 0.3, INSIDE.shape)) * INSIDE
    series = run("spline", np.stack([1000 * TISSUE * INSIDE, noisy], -1))
    np.testing.assert_allclose(series[..., 1], run("spline", noisy), atol=0.02)


def test_labels_stay_labels_and_cannot_be_denoised_unless_they_are_called_a_scan(tmp_path, out):
    source = save(tmp_path / "gt.nii", np.float32(41 * (RADIUS < 6) + 2 * (INSIDE & (RADIUS >= 6))), THICK)
    assert b"as labels" in mrsr("infer", "--model", "linear", source, out).stderr
    assert nib.load(out).get_data_dtype() == np.uint8 and {*np.unique(voxels(nib.load(out)))} == {0, 2, 41}
    assert "--kind magnitude" in refusal("denoise", "--method", "patch-pca", source, out)
    mrsr("infer", "--model", "linear", "--kind", "magnitude", source, out)
    assert len(np.unique(voxels(nib.load(out)))) > 3


@pytest.mark.parametrize(("name", "fields"), [("gre_ph", "{}"), ("gre", '{"ImageType": ["ORIGINAL", "P"]}')])
def test_phase_is_refused_unless_it_is_called_unwrapped(name, fields, tmp_path):
    (tmp_path / f"{name}.json").write_text(fields)
    phase = nib.load(save(tmp_path / f"{name}.nii", np.float32(np.angle(np.exp(0.5j * RADIUS))), THICK))
    for refusing in (api.Infer("spline"), api.Denoise("patch-pca"), api.Downsample(factor=2)):
        with pytest.raises(api.InputError, match="phase image"):
            refusing(phase)
    assert api.Infer("spline", kind="signed")(phase).shape == (30, 34, 42)


def test_phase_that_follows_its_magnitude_in_one_file_is_refused():
    with pytest.raises(api.InputError, match="phase image"):
        run("spline", np.stack([TISSUE, np.angle(np.exp(0.5j * RADIUS))], -1))


def test_a_noisy_difference_is_only_interpolated_behind_a_clean_volume_too(rng):
    difference = TISSUE / 20 - 10 + rng.normal(0, 8, TISSUE.shape)
    series = np.stack([TISSUE, difference], -1)
    np.testing.assert_allclose(run("lean", series), run("spline", series), atol=0.01)


@pytest.mark.parametrize("model", ["spline", "wiener"])
@pytest.mark.parametrize("value", [0, np.nan])
def test_a_larger_grid_is_background_beyond_the_scan(model, value):
    like = image_of(np.zeros((30, 34, 62)), nib.affines.from_matvec(np.eye(3), [0, 0, -11]))
    result = voxels(api.Infer(model, like=like)(image_of(np.where(INSIDE[..., 6:7], TISSUE, value), THICK)))
    np.testing.assert_array_equal(result[..., np.r_[:9, 53:62]], value)
    assert (result[15, 17, 10:52] > 0).all()
