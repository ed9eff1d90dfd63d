"""Voxels on a grid."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mrsr.core.grid import Grid


@dataclass(frozen=True, eq=False)
class Volume:
    """Finite float32 intensities on a grid, in the scanner's own units. A fourth axis is a series."""

    data: np.ndarray
    grid: Grid
    # The nibabel header that the volume came with; the writer takes its forms and units from it.
    header: Any = None
    # What mrsr wrote, or is to write, into the header about how the volume was made.
    record: dict[str, Any] = field(default_factory=dict)
    # Where the file held NaN or infinity, now filled.
    missing: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.data.shape[:3] != self.grid.shape or self.data.ndim > 4:
            raise ValueError(f"data is {self.data.shape}, grid is {self.grid.shape}")

    @property
    def frames(self) -> list[np.ndarray]:
        """The 3D volumes of a series, or the only one."""
        return [self.data] if self.data.ndim == 3 else list(np.moveaxis(self.data, 3, 0))

    def map(self, method: Callable[[np.ndarray], np.ndarray], grid: Grid, record: dict[str, Any]) -> "Volume":
        """Return the volume that `method` makes of each frame, on `grid`."""
        if self.data.ndim == 3:
            data = method(self.data)
        else:
            data = np.empty((*grid.shape, self.data.shape[3]), np.float32, order="F")
            for index, frame in enumerate(self.frames):
                data[..., index] = method(frame)
        return replace(self, data=data, grid=grid, record=record, missing=None)
