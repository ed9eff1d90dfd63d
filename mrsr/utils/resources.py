"""The cores and memory that a job was given (on a cluster, fewer than the machine has), and their use."""

import os
from contextlib import suppress
from functools import cache
from math import ceil
from pathlib import Path

from mrsr.utils.errors import InputError

CGROUPS = Path("/sys/fs/cgroup")
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def threads() -> int:
    """OMP_NUM_THREADS if set; else the fewest that Slurm, the CPU affinity or a container allows."""
    if asked := _variables("OMP_NUM_THREADS"):
        return asked[0]
    slurm = _variables("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE")[:1]
    return min([_visible(), *slurm, *(ceil(quota / period) for quota, period in _limits("cpu.max"))])


def use_threads(count: int | None) -> None:
    """The numerical libraries read these when they load, so call this before importing them.

    Given the whole machine, they are left to choose: they know which cores are real.
    """
    if count or threads() < _visible():
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(count or threads())))


@cache
def memory() -> int:
    """In bytes."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [limit for name in ("memory.max", "memory.limit_in_bytes") for (limit,) in _limits(name)]
    limits += [megabytes * 2**20 for megabytes in _variables("SLURM_MEM_PER_NODE")]
    cores = max(_variables("SLURM_CPUS_ON_NODE"), default=1)
    return min(limits + [megabytes * 2**20 * cores for megabytes in _variables("SLURM_MEM_PER_CPU")])


def _visible() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _variables(*names: str) -> list[int]:
    values = (os.environ.get(name, "") for name in names)
    return [int(value) for value in values if value.isdecimal() and int(value)]


def _limits(name: str) -> list[list[int]]:
    """The numbers in each control file of this name that applies to the process and sets a limit."""
    found = []
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            for group in (Path(path), *Path(path).parents):
                with suppress(OSError, ValueError):
                    found.append(
                        [*map(int, Path(f"{CGROUPS}/{controller}{group}", name).read_text().split())]
                    )
    return found


TILE_MEMORY = 3 * 2**29  # bytes of activations; larger tiles are no faster on a CPU
LIBRARIES = 2**28  # bytes, with torch loaded


class Budget:
    def __init__(self, max_memory: int | None) -> None:
        self.limit, self.held = min(max_memory or memory(), memory()), LIBRARIES

    def reserve(self, values: int) -> None:
        """Begin a job that holds this many float32 values, or refuse it before any is allocated."""
        self.held = LIBRARIES + 4 * values
        if self.held > self.limit:
            advice = ", ask for larger voxels, or crop the scan" if self.limit > LIBRARIES else ""
            raise InputError(
                f"this needs about {self.held / 2**30:.2f} GB and the limit is {self.limit / 2**30:.2f}; "
                f"allow more memory{advice}"
            )

    @property
    def tile(self) -> int:
        """In bytes. Half of what is left, since activations are counted only roughly."""
        return min(TILE_MEMORY, (self.limit - self.held) // 2)
