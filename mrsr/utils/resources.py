"""The cores and memory that a job was given (on a cluster, fewer than the machine has), and their use."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from math import ceil
from pathlib import Path

from mrsr.utils.errors import InputError

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # of malloc.h
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def threads() -> int:
    """OMP_NUM_THREADS if set; else the fewest that Slurm, the CPU affinity or a container allows."""
    if asked := _variables("OMP_NUM_THREADS"):
        return asked[0]
    slurm = _variables("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE")[:1]
    quotas = [*_limits("cpu.max"), *_limits("cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([_visible(), *slurm, *(ceil(quota / period) for quota, period in quotas)])


def use_threads(count: int | None) -> None:
    """The numerical libraries read these when they load, so call this before importing them.

    Given the whole machine, they are left to choose: they know which cores are real.
    """
    if count or threads() < _visible():
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(count or threads())))


def spare_page_faults() -> None:
    """Faulting in fresh memory slows a network down. Call this before importing torch."""
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # glibc then reuses a slab's memory for the next, and does not hand it back in between.
        mallopt(M_MMAP_THRESHOLD, 2**25)
        mallopt(M_TRIM_THRESHOLD, 2**28)


def return_freed_memory() -> None:
    """What `spare_page_faults` keeps is in pieces too small for a whole volume, which would come on top."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


@cache
def memory() -> int:
    """In bytes."""
    import psutil  # here, so that --help does not wait for it

    limits = [psutil.virtual_memory().total]
    limits += [limit for name in ("memory.max", "memory.limit_in_bytes") for (limit,) in _limits(name)]
    limits += [megabytes * 2**20 for megabytes in _variables("SLURM_MEM_PER_NODE")]
    cores = max(_variables("SLURM_CPUS_ON_NODE"), default=1)
    return min(limits + [megabytes * 2**20 * cores for megabytes in _variables("SLURM_MEM_PER_CPU")])


def _visible() -> int:
    return os.process_cpu_count() or 1


def _variables(*names: str) -> list[int]:
    values = (os.environ.get(name, "") for name in names)
    return [int(value) for value in values if value.isdecimal() and int(value)]


def _limits(*names: str) -> Iterator[list[int]]:
    """The numbers in these control files, for each cgroup that sets a limit. None is `max`, or -1 in v1."""
    for group in _cgroups():
        with suppress(OSError, ValueError):
            numbers = [int(word) for name in names for word in (group / name).read_text().split()]
            if min(numbers) > 0:
                yield numbers


def _cgroups() -> Iterator[Path]:
    """The folders of the process's cgroups, v1 or v2, and of those above. A container sees only the top."""
    with suppress(OSError):
        for line in os.fsdecode(OWN_CGROUPS.read_bytes()).splitlines():
            _, controllers, path = line.split(":", 2)
            group = Path(path.lstrip("/"))
            # Controllers that share a folder, as `cpu,cpuacct` do, each have a link to it.
            for mount in {controllers, *controllers.split(",")}:
                yield from (CGROUPS / mount / level for level in (group, *group.parents))


TILE_MEMORY = 3 * 2**29  # bytes of activations; larger tiles are no faster on a CPU
LEAST_TILE = 96 * 2**20  # a network keeps room for this; smaller tiles are nearly all overlap
TILE_COPIES = 3  # activations are counted roughly, and freed memory lingers
SIMPLE_ITK = 96 * 2**20
LIBRARIES = 96 * 2**20  # bytes of Python, numpy, scipy and nibabel


class Budget:
    """The memory that a job may use, and what it holds of that, in bytes.

    All of it is calculated and none measured, since the tiles, and so a result's last digits, follow from it.
    """

    def __init__(self, max_memory: int | None) -> None:
        self.limit = min(max_memory or memory(), memory())
        self.held, self.kept = LIBRARIES, {"libraries": LIBRARIES}

    def keep(self, name: str, size: int) -> None:
        """Count, once, memory that stays in use from job to job, such as a library's or a network's."""
        self.held += size - self.kept.get(name, 0)
        self.kept[name] = size

    @property
    def fixed(self) -> int:
        """The part that no scan's size changes."""
        return sum(self.kept.values())

    def reserve(self, values: int) -> None:
        """Begin a job that holds this many float32 values, or refuse it before any is allocated."""
        self.held = self.fixed + 4 * values
        if self.held > self.limit:
            advice = ", ask for larger voxels, or crop the scan" if self.limit > self.fixed else ""
            raise InputError(
                f"this needs about {self.held / 2**30:.2f} GB and the limit is {self.limit / 2**30:.2f}; "
                f"allow more memory{advice}"
            )

    @property
    def tile(self) -> int:
        """In bytes."""
        return min(TILE_MEMORY, LEAST_TILE + (self.limit - self.held) // TILE_COPIES)
