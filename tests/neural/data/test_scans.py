import numpy as np
import torch
from helpers import phantom, save
from scipy import ndimage

from mrsr.cohort import manifests
from mrsr.neural.data import scans

CPU = torch.device("cpu")


def test_the_pool_stays_bounded_and_reaches_every_scan(tmp_path, monkeypatch):
    monkeypatch.setattr(scans, "POOL", 4)
    for number in range(10):
        save(tmp_path / f"{number}.nii", phantom((12, 12, 12), number))
    pool, seen = scans.Pool(manifests.load(tmp_path, 0), CPU, seed=0), set()
    for turn in range(7):
        pool.turn(turn)
        assert len(pool.held) == 4
        seen |= set(pool.held)
    assert len(seen) == 10


def test_only_a_soft_axis_has_a_true_resolution_coarser_than_its_voxels(brain):
    centre = np.array(brain.data.shape) // 2
    assert scans.true_resolution(brain.data[::2, ::2, ::2], centre // 2).tolist() == [1, 1, 1]
    soft = ndimage.gaussian_filter1d(brain.data[::2, ::2, ::2], 0.8, axis=1)
    x, y, z = scans.true_resolution(soft, centre // 2)
    assert y > 1.3 and max(x, z) < 1.15


def test_a_rare_contrast_comes_up_more_often_than_its_share_of_the_scans(tmp_path, rng):
    for number, contrast in enumerate(["T2w", *["T1w"] * 4]):
        save(tmp_path / f"sub-{number}_{contrast}.nii", phantom((12, 12, 12), number))
    pool = scans.Pool(manifests.load(tmp_path, 0), CPU, seed=0)
    pool.check()
    rare = next(scan for entry, scan in pool.held.items() if "T2w" in entry.path.name)
    assert 0.28 < np.mean([pool.pick(rng) is rare for _ in range(1000)]) < 0.39
