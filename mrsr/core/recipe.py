"""The settings of a training run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    patch: int = 24  # voxels a side
    batch: int = 8
    rate: float = 7e-3
    steps: int | None = None  # None fits the schedule to the time allowed
    validate_every: int = 1000
    validation_patches: int = 192
    seed: int = 0
