import nibabel as nib
import numpy as np
import pytest
from helpers import STRAIGHT, load, mrsr, other_contrast, psnr, rigid, rows, save

MOVEMENT = rigid((4, -3, 6), (3, -2, 2))
THICK = MOVEMENT @ nib.affines.from_matvec(np.diag([1, 1, 4]), [0, 0, 1.5])


def slices(data):
    return np.float32(data.reshape(72, 80, 21, 4).mean(-1))


def test_a_scan_and_its_mask_come_onto_the_fixed_grid(brain, tmp_path, out):
    t1, truth = save(tmp_path / "t1.nii", brain.data), other_contrast(brain.data)
    ball = np.linalg.norm(np.indices(truth.shape).T - [45, 40, 42], axis=-1).T < 12
    t2, mask = (
        save(tmp_path / "t2.nii", slices(truth), THICK),
        save(tmp_path / "m.nii", np.uint8(slices(ball) > 0.5), THICK),
    )
    mrsr("register", "--to", t1, t2, tmp_path / "a.mat")
    mrsr("infer", "--model", "wiener", "--like", t1, "--register", t2, out)
    assert psnr(load(out), truth) > 22
    np.testing.assert_array_equal(nib.load(out).affine, STRAIGHT)

    mrsr("infer", "--model", "linear", "--like", t1, "--transform", tmp_path / "a.mat", mask, out)
    (row,) = rows(
        mrsr(
            "metrics",
            "--metrics",
            "dice,volume,reference_volume",
            "--reference",
            save(tmp_path / "b.nii", np.uint8(ball)),
            out,
        )
    )
    found = load(out) > 0
    assert (
        float(row["dice"]) == pytest.approx(2 * (found & ball).sum() / (found.sum() + ball.sum()))
        and float(row["dice"]) > 0.93
    )
    assert (float(row["volume"]), float(row["reference_volume"])) == (found.sum(), ball.sum())


def test_gradient_directions_turn_with_the_head(tmp_path, rng):
    dwi = save(tmp_path / "dwi.nii", rng.random((8, 8, 8, 4), np.float32), MOVEMENT @ np.diag([2, 2, 2, 1]))
    np.savetxt(tmp_path / "dwi.bvec", vectors := np.c_[np.eye(3), [0.6, 0.8, 0]])
    (tmp_path / "a.tfm").write_text(
        "#Insight Transform File V1.0\nTransform: AffineTransform_double_3_3\nParameters: "
        + " ".join(
            map(
                str,
                [
                    *(itk := np.diag([-1, -1, 1, 1]) @ MOVEMENT @ np.diag([-1, -1, 1, 1]))[:3, :3].ravel(),
                    *itk[:3, 3],
                ],
            )
        )
        + "\nFixedParameters: 0 0 0\n"
    )
    like = save(tmp_path / "t1.nii", np.zeros((14, 14, 14), np.float32))
    mrsr(
        "infer",
        "--model",
        "linear",
        "--like",
        like,
        "--transform",
        tmp_path / "a.tfm",
        dwi,
        tmp_path / "out.nii",
    )
    # The transform undoes the header's tilt, so the voxels' axes keep their directions in the head.
    np.testing.assert_allclose(np.loadtxt(tmp_path / "out.bvec"), vectors, atol=1e-5)
