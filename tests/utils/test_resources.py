import os

import psutil
import pytest
from helpers import refusal

from mrsr.utils import resources
from mrsr.utils.errors import InputError

MB = 2**20


@pytest.fixture
def job(monkeypatch, tmp_path):
    """Gives the threads and memory of a job on 64 cores, from its cgroups and their control files."""
    for name in [name for name in os.environ if name.startswith(("SLURM_", "OMP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr(resources, "CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "OWN_CGROUPS", tmp_path / "own")

    def limits(**files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return resources.threads(), resources.memory.__wrapped__()

    return limits


def test_slurm_limits_threads_and_memory(job, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "3")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "900")
    assert job() == (3, 900 * MB)


def test_the_tightest_v2_cgroup_above_the_process_counts(job):
    files = {
        "job/cpu.max": "250000 100000",
        "job/step/cpu.max": "max 100000",
        "job/memory.max": 800 * MB,
        "job/step/memory.max": 700 * MB,
        "other/memory.max": MB,
    }
    assert job(own="0::/job/step", **files) == (3, 700 * MB)


@pytest.mark.parametrize(
    ("controllers", "folder"),
    [("cpu,cpuacct", "cpu,cpuacct/job"), ("cpuacct,cpu", "cpu"), ("cpu", "cpu/job")],
)
@pytest.mark.parametrize(("quota", "threads"), [(100_000, 2), (1000, 1), (-1, 64)])
def test_v1_cgroups_count(controllers, folder, quota, threads, job):
    files = {
        f"{folder}/cpu.cfs_quota_us": quota,
        f"{folder}/cpu.cfs_period_us": 50_000,
        "memory/job/memory.limit_in_bytes": 600 * MB,
    }
    assert job(own=f"4:memory:/job\n2:{controllers}:/job\n0::/", **files) == (threads, 600 * MB)


def test_windows_has_the_whole_machine(job, monkeypatch):
    monkeypatch.delattr(os, "sysconf", raising=False)
    assert job() == (64, psutil.virtual_memory().total)


def test_what_is_kept_counts_once_in_every_job():
    budget = resources.Budget(resources.LIBRARIES + 100 * MB)
    for _ in range(2):
        budget.keep("torch", 60 * MB)
    budget.reserve(5 * MB)
    assert budget.tile == resources.LEAST_TILE + 20 * MB // 3
    with pytest.raises(InputError, match="allow more memory"):
        budget.reserve(11 * MB)


def test_a_grid_past_max_memory_is_refused_at_once(scan, out):
    assert "the limit is 1.0" in refusal(
        "infer", "--model", "wiener", "--voxel", 0.05, "--max-memory", "1G", scan, out
    )
