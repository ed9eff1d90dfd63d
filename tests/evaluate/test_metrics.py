import numpy as np
import pytest
from helpers import FLIPPED, STRAIGHT, mrsr, phantom, refusal, rows, save
from nibabel import Nifti1Image, as_closest_canonical
from skimage import metrics as reference


@pytest.fixture
def pair(rng):
    truth = phantom((30, 34, 75)).round()
    return truth, (truth + rng.normal(0, 25, truth.shape)).astype(np.float32)


def scores(tmp_path, truth, estimate, *options, affine=STRAIGHT):
    paths = save(tmp_path / "truth.nii", truth, affine), save(tmp_path / "estimate.nii.gz", estimate, affine)
    (row,) = rows(mrsr("metrics", *options, "--reference", *paths))
    return {name: float(value) for name, value in row.items() if name not in ("subject", "method")}


@pytest.mark.parametrize(("offset", "dtype"), [(0, np.int16), (-300, np.float32), (30000, np.float64)])
def test_scores_are_scikit_images(offset, dtype, pair, tmp_path):
    truth, estimate = (np.float64(x + np.float32(offset)) for x in pair)
    mse, span = reference.mean_squared_error(truth, estimate), np.ptp(truth)
    assert scores(tmp_path, truth.astype(dtype), estimate) == pytest.approx(
        {
            "mse": mse,
            "rmse": np.sqrt(mse),
            "nrmse": reference.normalized_root_mse(truth, estimate, normalization="min-max"),
            "psnr": reference.peak_signal_noise_ratio(truth, estimate, data_range=span),
            "ssim": reference.structural_similarity(truth, estimate, data_range=span),
        },
        rel=1e-5,
    )


def test_a_mask_limits_every_score(pair, tmp_path):
    truth, estimate = pair
    mask = truth > 300
    found = scores(tmp_path, truth, estimate, "--mask", save(tmp_path / "mask.nii", mask.astype(np.uint8)))
    ssim = reference.structural_similarity(truth, estimate, data_range=np.ptp(truth), full=True)[1]
    inner = (slice(3, -3),) * 3
    assert found["mse"] == pytest.approx(reference.mean_squared_error(truth[mask], estimate[mask]), rel=1e-5)
    assert found["ssim"] == pytest.approx(ssim[inner][mask[inner]].mean(), abs=1e-4)


def test_missing_voxels_are_left_out(pair, tmp_path):
    truth, holed = pair[0], pair[0].copy()
    holed[10:20, 10:20, 30:40] = np.nan
    assert scores(tmp_path, holed, truth) == pytest.approx(
        {"mse": 0, "rmse": 0, "nrmse": 0, "psnr": np.inf, "ssim": 1}, abs=1e-6
    )


def test_a_single_slice_gets_a_flat_window(pair, tmp_path):
    truth, estimate = (x[..., 37] for x in pair)
    expected = reference.structural_similarity(truth, estimate, data_range=np.ptp(truth))
    assert scores(tmp_path, truth, estimate)["ssim"] == pytest.approx(expected, abs=1e-4)


def test_a_constant_reference_gives_finite_scores(tmp_path):
    flat = np.zeros((8, 9, 10), np.float32)
    assert np.isfinite(list(scores(tmp_path, flat, flat + 1).values())).all()


def test_axis_order_does_not_matter_but_position_does(pair, tmp_path):
    truth = save(tmp_path / "truth.nii", pair[0], FLIPPED)
    as_closest_canonical(Nifti1Image(pair[0], FLIPPED)).to_filename(tmp_path / "turned.nii")
    assert rows(mrsr("metrics", "--reference", truth, tmp_path / "turned.nii"))[0]["mse"] == "0"
    moved = save(tmp_path / "moved.nii", pair[0], FLIPPED + np.eye(4, k=3) / 2)
    assert "moved.nii: it lies elsewhere" in refusal("metrics", "--reference", truth, truth, moved)


def test_a_volume_of_many_boxes_scores_as_a_whole(rng, tmp_path):
    truth = rng.random((135, 71, 70), np.float32)
    estimate = truth * rng.random((135, 71, 1), np.float32)
    scans = (save(tmp_path / name, data) for name, data in [("a.nii", truth), ("b.nii", estimate)])
    (row,) = rows(mrsr("metrics", "--reference", *scans))
    ssim = reference.structural_similarity(truth, estimate, data_range=np.ptp(truth))
    assert float(row["ssim"]) == pytest.approx(ssim, rel=1e-5)
    assert float(row["mse"]) == pytest.approx(reference.mean_squared_error(truth, estimate), rel=1e-5)


def test_an_estimate_gains_nothing_by_leaving_tissue_out(pair, tmp_path):
    truth, estimate = pair
    holed, blanked = (np.where(np.arange(75) < 40, estimate, np.float32(fill)) for fill in (np.nan, 0))
    assert scores(tmp_path, truth, holed) == scores(tmp_path, truth, blanked)


@pytest.mark.parametrize("backgrounds", [(np.nan, 0), (0, np.nan), (np.nan, np.nan)])
def test_in_a_mask_nan_is_outside(backgrounds, tmp_path):
    truth, estimate = (np.full((10, 10, 10), value, np.float32) for value in backgrounds)
    truth[:4], estimate[2:8] = 1, 1
    estimate[6, 5, 5] = backgrounds[1]
    assert scores(tmp_path, truth, estimate, "--metrics", "dice,volume,reference_volume") == pytest.approx(
        {"dice": 400 / 999, "volume": 599, "reference_volume": 400}
    )
