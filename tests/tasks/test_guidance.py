import os
from functools import cache

import numpy as np
import pytest
import torch
from helpers import COLIN, image_of, load, mrsr, other_contrast, psnr, rician, rigid, save, voxels

from mrsr import api

CLEAN = load(COLIN)[16:80, 70:134, 70:134]
T1, T2 = rician(CLEAN, 2), other_contrast(CLEAN)
THICK, MOVED = (
    np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 4, 1.5], [0, 0, 0, 1]]),
    rigid((3, -2, 2), (-2, 3, 1)),
)
# In white matter.
SPOTS = [
    radius > np.linalg.norm(np.indices(T1.shape).T - at, axis=-1).T
    for at, radius in (([47, 28, 32], 2), ([44, 44, 34], 3))
]


def slices(data):
    return image_of(data.reshape(64, 64, 16, 4).mean(-1), THICK)


def restored(scan, guide=None):
    return voxels(
        api.Infer(acquisition="box", guide=None if guide is None else image_of(guide, MOVED))(slices(scan))
    )


@cache
def plain(guided):
    return restored(T2, T1 if guided else None)


def test_a_guide_that_has_moved_adds_true_detail_and_the_scan_is_still_matched():
    assert psnr(plain(True), T2) > psnr(plain(False), T2) + 1
    alone, guided = (np.std(voxels(slices(plain(g))) - voxels(slices(T2))) for g in (False, True))
    assert guided < alone + 0.003 * T2.max()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu():
    infer = api.Infer(acquisition="box", guide=image_of(T1, MOVED), runtime=api.Runtime("cpu"))
    assert psnr(plain(True), voxels(infer(slices(T2)))) > 50


def test_a_lesion_that_only_the_scan_shows_keeps_its_contrast():
    ill = T2 + 60 * sum(SPOTS)
    alone, guided = (
        (restored(ill, guide) - plain(guide is not None))[sum(SPOTS) > 0].mean() for guide in (None, T1)
    )
    assert guided > 0.98 * alone


@pytest.mark.parametrize("contrast", [0.5, -0.5])
def test_a_spot_that_only_the_guide_shows_is_not_copied(contrast):
    spotted = restored(T2, T1 * (1 + contrast * sum(SPOTS)))
    for spot in SPOTS:
        assert spotted[spot].mean() == pytest.approx(plain(True)[spot].mean(), rel=0.05)


def test_a_shaded_guide_keeps_most_of_its_gain():
    shaded = restored(T2, T1 * np.exp(0.45 * np.sin(np.arange(64) / 12))[:, None])
    assert psnr(shaded, T2) - psnr(plain(False), T2) > 0.6 * (psnr(plain(True), T2) - psnr(plain(False), T2))


def test_small_spots_are_not_copied_at_edges_either(rng):
    centres = 8 + 12 * np.argwhere(np.ones((5, 5, 5))) + rng.integers(-2, 3, (125, 3))
    ball = np.argwhere(np.linalg.norm(np.indices((5, 5, 5)) - 2, axis=0) <= 2) - 2
    spots = [spot for spot in (tuple((centre + ball).T) for centre in centres[::2]) if T2[spot].min() > 50]
    guide = T1.copy()
    for spot in spots:
        guide[spot] *= rng.choice([0.5, 1.5])
    spotted = restored(T2, guide)
    changes = [abs(spotted[spot].mean() / plain(True)[spot].mean() - 1) for spot in spots]
    assert np.quantile(changes, 0.9) < 0.045


def test_another_heads_guide_is_refused():
    with pytest.raises(api.InputError, match="its guide.*alignment failed"):
        restored(T2, load(COLIN)[100:164, 40:104, 50:114][:, ::-1])


def test_a_guide_with_the_same_thick_slices_is_refused():
    with pytest.raises(api.InputError, match="no sharper"):
        api.Infer(guide=slices(T1))(slices(T2))


def test_a_guide_of_only_a_part_changes_only_that_part():
    partly = restored(T2, T1[..., :36])
    assert psnr(partly[..., :32], T2[..., :32]) > psnr(plain(False)[..., :32], T2[..., :32]) + 0.5
    assert np.abs(partly - plain(False))[..., 48:].max() < 0.5


def test_uncertainty_gives_the_guided_image():
    _, image = api.Uncertainty(acquisition="box", guide=image_of(T1, MOVED)).outputs(slices(T2))
    np.testing.assert_allclose(voxels(image), plain(True), atol=1e-3)


def test_each_session_of_a_cohort_finds_its_own_guide(tmp_path):
    for session, guide in (("a", T1), ("b", None)):
        (folder := tmp_path / f"in/sub-1/ses-{session}/anat").mkdir(parents=True)
        slices(T2).to_filename(folder / f"sub-1_ses-{session}_T2w.nii")
        if guide is not None:
            save(folder / f"sub-1_ses-{session}_T1w.nii", guide, MOVED)
    words = "infer", "--acquisition", "box", "--guide", "T1w", "--out-dir", tmp_path / "out", tmp_path / "in"
    assert b"ses-b_T2w.nii: its session has no T1w" in mrsr(*words, status=1).stderr
    (made,) = (tmp_path / "out").rglob("*T2w.nii")
    np.testing.assert_allclose(load(made), plain(True), atol=0.5)


def test_skip_existing_redoes_a_scan_only_if_its_own_guide_has_changed(tmp_path):
    (folder := tmp_path / "in/sub-1/anat").mkdir(parents=True)
    slices(T2).to_filename(folder / "sub-1_T2w.nii")
    words = (
        "infer",
        "--model",
        "wiener",
        "--acquisition",
        "box",
        "--guide",
        "T1w",
        "--skip-existing",
        "--match",
        "*T2w*",
        "--out-dir",
    )

    def remade(guide):
        save(folder / "sub-1_T1w.nii", guide, MOVED)
        mrsr(*words, tmp_path / "out", tmp_path / "in")
        (made,) = (tmp_path / "out").rglob("*T2w.nii")
        written = made.stat().st_mtime
        os.utime(made, (1, 1))
        return written != 1

    assert [remade(guide) for guide in (T1, T1, CLEAN)] == [True, False, True]


def test_air_around_the_head_is_left_alone_and_does_not_move_the_detail():
    margins = (20, 4), (0, 14), (0, 0)
    scan, guide = (np.pad(x, margins) for x in (T2, T1))
    thick = image_of(scan.reshape(*scan.shape[:2], 16, 4).mean(-1), THICK)
    alone, guided = (
        voxels(api.Infer(acquisition="box", guide=g)(thick)) for g in (None, image_of(guide, MOVED))
    )
    np.testing.assert_array_equal(guided[:10], alone[:10])
    assert psnr(guided, scan) > psnr(alone, scan) + 1
