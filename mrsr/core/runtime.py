"""Where and how hard to compute. None of it changes a result beyond rounding."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Runtime:
    device: str = "auto"
    tile_memory: int = 3 * 2**29  # bytes of activations for one tile; a GPU gives a quarter of its own
    quiet: bool = False
