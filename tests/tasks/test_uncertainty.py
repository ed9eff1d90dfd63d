import csv
import json

import nibabel as nib
import numpy as np
import pytest
import torch
from helpers import image_of, load, mrsr, phantom, psnr, voxels
from scipy import ndimage, stats

from mrsr import api, registry


@pytest.fixture(scope="module")
def truth(brain):
    return image_of(brain.data, brain.grid.affine)


def summary(spread):
    return json.loads(spread.header.extensions[0].content)["mrsr"]["summary"]


def test_the_command_gives_infers_image_a_map_and_a_true_report(truth, tmp_path, out):
    reference, low, mean, report = (tmp_path / name for name in ("t.nii", "low.nii", "mean.nii", "r.csv"))
    nib.save(truth, reference)
    nib.save(api.Downsample(factor=3)(truth), low)
    mrsr("uncertainty", "--mean", mean, "--reference", reference, "--report", report, low, out)
    np.testing.assert_allclose(load(mean), voxels(api.Infer(like=truth)(nib.load(low))), atol=1e-3)

    head = ndimage.gaussian_filter(voxels(truth), 2) > 0.08 * np.percentile(voxels(truth), 99.5)
    error, spread = np.abs(load(mean) - voxels(truth))[head], load(out)[head]
    (row,) = csv.DictReader(report.read_text().splitlines())
    assert float(row["spearman"]) == pytest.approx(stats.spearmanr(spread, error)[0], abs=0.01)
    assert float(row["pearson"]) == pytest.approx(np.corrcoef(spread, error)[0, 1], abs=0.01)
    assert float(row["coverage"]) == pytest.approx(np.mean(error <= 1.645 * spread), abs=0.01)
    assert 0.8 < float(row["coverage"]) < 0.99
    edges = ndimage.gaussian_gradient_magnitude(load(mean), 1)[head]
    assert float(row["spearman"]) > stats.spearmanr(edges, error)[0] + 0.05


def test_the_map_grows_with_the_factor_and_with_noise(truth):
    doubt = api.Uncertainty(like=truth)
    levels = [
        summary(doubt(api.Downsample(factor=factor, noise=noise)(truth)))["sd_percent"]
        for factor, noise in [(2, 0), (3, 0), (4, 0), (2, 3)]
    ]
    assert levels[0] < levels[1] < levels[2] and levels[0] < levels[3]


@pytest.mark.parametrize("method", ["dropout", "noise", "flips"])
@pytest.mark.parametrize("model", registry.SHIPPED)
def test_sampling_gives_more_than_rounding_and_keeps_the_image(model, method):
    low = api.Downsample(factor=2)(image_of(phantom((12, 14, 16))))
    spread, mean = map(voxels, api.Uncertainty(model, method=method, factor=2).outputs(low))
    assert np.mean((spread / 900) ** 2) > 1e-9
    np.testing.assert_array_equal(mean, voxels(api.Infer(model, factor=2)(low)))


def test_the_seed_decides_the_samples():
    low = image_of(phantom((8, 10, 12)))
    a, b, c = (voxels(api.Uncertainty(method="dropout", factor=2, seed=seed)(low)) for seed in (1, 1, 2))
    assert np.array_equal(a, b) and not np.array_equal(a, c)


@pytest.mark.parametrize(
    ("model", "factor", "kind"), [("unet", (1, 1, 4), "box"), ("spline", 2, "kspace"), ("lean", 3, "fsl")]
)
def test_the_default_map_is_calibrated_for_any_model_even_where_it_only_interpolates(
    model, factor, kind, corner
):
    truth = image_of(corner.data + 2 * np.random.default_rng(0).random(corner.data.shape))
    low = api.Downsample(factor=factor, acquisition=kind)(truth)
    low = image_of(voxels(low), low.affine)
    deviation, image = map(voxels, api.Uncertainty(model, like=truth).outputs(low))
    covered = np.abs(image - voxels(truth)) <= 1.645 * deviation
    assert 0.85 < covered[corner.data > 20].mean() < 0.995
    np.testing.assert_allclose(image, voxels(api.Infer(model, like=truth)(low)), atol=1e-3)


def test_variance_and_blocks_summarise_the_same_map():
    low = image_of(phantom((12, 14, 16)), np.diag([2, 2, 2, 1]))
    plain, blocks = voxels(api.Uncertainty()(low)), api.Uncertainty(blocks=4, variance=True)(low)
    np.testing.assert_allclose(
        voxels(blocks), (plain**2).reshape(6, 4, 7, 4, 8, 4).mean((1, 3, 5)), rtol=1e-3
    )
    assert blocks.header.get_zooms() == (4, 4, 4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("method", ["predicted", "flips"])
def test_cuda_agrees_with_the_cpu(method, truth):
    low = api.Downsample(factor=2)(truth)
    maps = (api.Uncertainty(method=method, runtime=api.Runtime(device))(low) for device in ("cuda", "cpu"))
    assert psnr(*map(voxels, maps)) > 35
