"""The memory that a job holds, and what that leaves for a tile."""

from mrsr.core import machine
from mrsr.core.errors import InputError

TILE_MEMORY = 3 * 2**29  # bytes of activations; larger tiles are no faster on a CPU
LIBRARIES = 2**28  # bytes, with torch loaded


class Budget:
    def __init__(self, max_memory: int | None) -> None:
        self.limit, self.held = min(max_memory or machine.memory(), machine.memory()), LIBRARIES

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
