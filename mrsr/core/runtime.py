"""Where and how hard to compute. None of it changes a result beyond rounding."""

import re
from dataclasses import dataclass

from mrsr.core import machine
from mrsr.core.errors import InputError

DEVICES = r"auto|cpu|mps|cuda(:(0|[1-9]\d?))?"
TILE_MEMORY = 3 * 2**29  # bytes of activations; larger tiles are no faster on a CPU
BESIDE_A_TILE = 3  # copies of the volume that it is cut from
LIBRARIES = 2**28  # bytes, with torch loaded


@dataclass(frozen=True)
class Runtime:
    """`max_memory` is in bytes; without it, the limit is the job's or the machine's."""

    device: str = "auto"
    max_memory: int | None = None
    quiet: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(DEVICES, self.device):
            raise InputError(f"{self.device!r} is not auto, cpu, cuda, cuda:N or mps")

    @property
    def memory(self) -> int:
        return min(self.max_memory or machine.memory(), machine.memory())

    def tile_memory(self, voxels: int) -> int:
        """The bytes left for one tile's activations beside a volume of this size."""
        return max(0, min(TILE_MEMORY, (self.memory - _needed(BESIDE_A_TILE * voxels)) // 2))

    def check(self, voxels: int, copies: int, others: int = 0) -> None:
        """Refuse a job that cannot hold `copies` of its output and `others` values, before it starts."""
        if (needed := _needed(voxels * copies + others)) > self.memory:
            raise InputError(
                f"{voxels:,} voxels a volume need about {needed / 2**30:.1f} GB and the limit is "
                f"{self.memory / 2**30:.1f}; allow more memory, ask for larger voxels, or crop the scan"
            )


def _needed(values: int) -> int:
    return LIBRARIES + 4 * values
