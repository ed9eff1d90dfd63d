import nibabel as nib
import numpy as np
import pytest
from fsl.data.image import Image
from fsl.utils.image.resample import resample
from helpers import AFFINES, FLIPPED, OBLIQUE, STRAIGHT, load, mrsr, phantom, psnr, refusal, rows, save, world
from scipy import signal

from mrsr import registry

THICK = np.diag([0.9, 1.5, 5, 1])


def blob(shape, affine, centre):
    return np.exp(-np.sum((world(shape, affine) - centre) ** 2, axis=-1) / 32).astype(np.float32)


def centroid(path):
    data = load(path)
    weights = np.maximum(data - 0.2 * data.max(), 0)
    return np.tensordot(weights, world(data.shape, nib.load(path).affine), 3) / weights.sum()


@pytest.mark.parametrize("model", [*registry.LINEAR, *registry.SHIPPED])
def test_an_impulse_keeps_its_place_in_the_world(model, tmp_path):
    sources, centres = [], []
    for name, affine in AFFINES.items():
        centres.append(nib.affines.apply_affine(affine, [15.3, 17.8, 19.1]))
        sources.append(save(tmp_path / f"{name}.nii", blob((31, 35, 41), affine, centres[-1]), affine))
    mrsr("downsample", "--factor", "2,1.5,2.5", "--out-dir", tmp_path / "low", *sources)
    mrsr(
        "infer",
        "--model",
        model,
        "--voxel",
        1.1,
        "--out-dir",
        tmp_path / "high",
        *(tmp_path / "low").iterdir(),
    )
    for source, centre in zip(sources, centres, strict=True):
        assert np.linalg.norm(centroid(tmp_path / "high" / source.name) - centre) < (
            0.3 if model == "nearest" else 0.06
        )


@pytest.mark.parametrize("model", ["spline", "wiener"])
@pytest.mark.parametrize(
    ("shape", "affine"),
    [
        ((40, 44, 36), FLIPPED @ nib.affines.from_matvec(np.eye(3), [0.3, -30, -12])),
        ((44, 44, 44), OBLIQUE @ nib.affines.from_matvec(np.eye(3), [-8, 0, -8])),
        ((12, 70, 9), nib.affines.from_matvec(np.diag([1, 1, 3]), [11, -14, 4])),
    ],
    ids=["turned", "rotated", "cropped and wider"],
)
def test_like_takes_any_grid(model, shape, affine, tmp_path, out):
    coarse, centre = np.diag([2, 2, 2, 1.0]), [16, 18, 15]
    source = save(tmp_path / "in.nii", blob((17, 19, 16), coarse, centre), coarse)
    grid = save(tmp_path / "grid.nii", np.zeros(shape, np.uint8), affine)
    mrsr("infer", "--model", model, "--acquisition", "kspace", "--like", grid, source, out)
    expected = blob(shape, affine, centre)
    assert expected.max() > 0.8
    np.testing.assert_allclose(nib.load(out).affine, affine, atol=1e-5)
    np.testing.assert_allclose(load(out), expected, atol=0.03)


@pytest.mark.parametrize("origin", ["centre", "corner"])
def test_both_of_fslpys_alignments_are_restored(origin, brain, tmp_path, out):
    truth = save(tmp_path / "truth.nii", brain.data[1:, 1:, 1:], OBLIQUE)
    source = save(
        tmp_path / "in.nii", *resample(Image(str(truth)), (36, 40, 42), dtype=np.float32, origin=origin)
    )
    scores = {}
    for model in ("linear", "spline", "wiener", "lean"):
        mrsr("infer", "--model", model, "--acquisition", "fsl", "--like", truth, source, out)
        scores[model] = psnr(load(out), load(truth))
    assert scores["linear"] + 1 < scores["spline"] < scores["wiener"] - 2 < scores["lean"] - 3


def test_it_says_what_it_assumed_and_from_where_unless_quiet(tmp_path, out):
    source = save(tmp_path / "t2.nii", phantom((20, 22, 8)), np.diag([1, 1, 5, 1]))
    (tmp_path / "t2.json").write_text('{"MRAcquisitionType": "2D", "SliceThickness": 4}')
    (line,) = mrsr("infer", "--model", "wiener", source, out).stderr.decode().splitlines()
    assert "box 0.8 from the sidecar" in line
    assert not mrsr("infer", "--quiet", "--model", "wiener", source, out).stderr


def test_sinc_is_fourier_zero_filling(tmp_path, out, rng):
    truth = rng.normal(size=(24, 30, 27)).cumsum(0).cumsum(1).cumsum(2)
    coarse = expected = truth
    for axis, (length, count) in enumerate(zip(truth.shape, (12, 15, 9), strict=True)):
        coarse = signal.resample(coarse, count, axis=axis)
        expected = signal.resample(signal.resample(expected, count, axis=axis), length, axis=axis)
    source = save(tmp_path / "in.nii", coarse, np.diag([2, 2, 3, 1]))
    mrsr("infer", "--model", "sinc", "--like", save(tmp_path / "grid.nii", truth), source, out)
    np.testing.assert_allclose(load(out), expected, atol=1e-3)


def test_by_default_coarse_axes_become_1_mm(tmp_path, out):
    mrsr("infer", save(tmp_path / "in.nii", phantom((30, 20, 9)), THICK), out)
    assert nib.load(out).shape == (30, 30, 45)
    np.testing.assert_allclose(nib.load(out).header.get_zooms(), [0.9, 1, 1])


def test_a_fine_scan_passes_through_with_a_note(scan, out):
    note = mrsr("infer", "--model", "spline", scan, out).stderr.decode()
    assert "unchanged" in note and "--factor" in note and "--voxel" in note
    np.testing.assert_array_equal(load(out), load(scan))
    assert mrsr("infer", "--model", "spline", "--quiet", scan, out).stderr == b""


def test_a_single_slice_is_restored_in_plane_only(tmp_path, out):
    source = save(tmp_path / "in.nii", phantom()[..., 19], np.diag([2, 2, 5, 1]))
    mrsr("infer", source, out)
    assert nib.load(out).shape == (60, 68, 1)
    assert "single slice" in refusal("infer", "--model", "wiener", "--factor", "2,2,2", source, out)


def test_a_small_region_can_be_as_fine_as_asked(scan, out, tmp_path):
    grid = save(
        tmp_path / "grid.nii", np.zeros((9, 9, 9)), nib.affines.from_matvec(np.eye(3) / 500, [15, 17, 19])
    )
    mrsr("infer", "--model", "wiener", "--acquisition", "point", "--like", grid, scan, out)
    np.testing.assert_allclose(load(out), load(scan)[15, 17, 19], rtol=0.02)


def test_the_output_may_replace_the_input(scan):
    mrsr("infer", "--model", "linear", "--factor", 2, scan, scan)
    assert nib.load(scan).shape == (60, 68, 76)
    assert list(scan.parent.iterdir()) == [scan]


def test_a_study_is_one_pipe(scan):
    low = mrsr("downsample", "--factor", 2, scan, "-").stdout
    scores = [
        float(
            rows(
                mrsr(
                    "metrics",
                    "--reference",
                    scan,
                    "-",
                    stdin=mrsr("infer", "--model", m, "-", "-", stdin=low).stdout,
                )
            )[0]["psnr"]
        )
        for m in ("spline", "unet")
    ]
    assert scores[1] > scores[0] + 3


def test_impossible_requests_are_refused(scan, out, tmp_path):
    far = save(tmp_path / "far.nii", phantom(), STRAIGHT + np.eye(4, k=3) * 500)
    assert "outside" in refusal("infer", "--model", "spline", "--like", far, scan, out)
    assert "limit" in refusal("infer", "--model", "spline", "--factor", 900, scan, out)
    assert "no such model" in refusal("infer", "--model", "nonesuch", scan, out)
    assert "does not exist" in refusal("infer", scan, tmp_path / "no" / "out.nii")
    assert "--slice-thickness" in refusal(
        "infer", "--model", "wiener", "--factor", 2, "--slice-thickness", 40, scan, out
    )
    assert not out.exists()
