"""Where and how hard to compute. None of it changes a result beyond rounding."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Runtime:
    device: str = "auto"
    tile_memory: int = 2**30  # bytes of activations for one tile
    quiet: bool = False
