import torch
from helpers import phantom, save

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
