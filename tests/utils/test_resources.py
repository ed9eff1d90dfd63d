import os

from helpers import refusal

from mrsr.utils import resources


def test_threads_and_memory_follow_the_job(monkeypatch, tmp_path):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(resources, "CGROUPS", tmp_path)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "3")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "900")
    assert (resources.threads(), resources.memory.__wrapped__()) == (3, 900 * 2**20)


def test_a_grid_past_max_memory_is_refused_at_once(scan, out):
    assert "the limit is 1.0" in refusal(
        "infer", "--model", "wiener", "--voxel", 0.05, "--max-memory", "1G", scan, out
    )
