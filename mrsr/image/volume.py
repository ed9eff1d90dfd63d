"""Voxels on a grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mrsr.image.grid import Grid
from mrsr.image.provenance import Provenance


@dataclass(frozen=True, eq=False)
class Volume:
    """Finite float32 intensities on a grid, in the scanner's own units. A fourth axis is a series."""

    data: np.ndarray
    grid: Grid
    # The nibabel header that the volume came with; the writer takes its forms and units from it.
    header: Any = None
    provenance: Provenance | None = None  # if mrsr made it
    # Where the file held NaN or infinity, now filled.
    missing: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.data.shape[:3] != self.grid.shape or self.data.ndim > 4:
            raise ValueError(f"data is {self.data.shape}, grid is {self.grid.shape}")

    @property
    def frames(self) -> list[np.ndarray]:
        """The 3D volumes of a series, or the only one."""
        return frames(self.data)

    @cached_property
    def first_filled(self) -> int:
        """The number of the first frame that is not blank."""
        return next((number for number, frame in enumerate(self.frames) if frame.any()), 0)

    @property
    def grid_in_source(self) -> Grid:
        """Where its voxels lay in the scan that mrsr made it from: elsewhere, if that was registered."""
        transform = self.provenance and self.provenance.transform
        return Grid(self.grid.shape, np.array(transform) @ self.grid.affine) if transform else self.grid

    def noting(self, **fields: Any) -> Volume:
        """Return one of mrsr's volumes with these fields of its provenance set."""
        assert self.provenance is not None
        return replace(self, provenance=replace(self.provenance, **fields))

    def measuring(self, **figures: float | None) -> Volume:
        """The same for the fields of its provenance's `quality`."""
        assert self.provenance is not None
        return replace(self, provenance=self.provenance.measuring(**figures))

    def map(
        self, method: Callable[[np.ndarray], np.ndarray], grid: Grid, provenance: Provenance | None
    ) -> Volume:
        """Return the volume that `method` makes of each frame, on `grid`."""
        return self.map_several(lambda frame: [method(frame)], grid, provenance)[0]

    def map_several(
        self, method: Callable[[np.ndarray], Sequence[np.ndarray]], grid: Grid, provenance: Provenance | None
    ) -> list[Volume]:
        """The same for a method with several outputs."""
        if self.data.ndim == 3:
            outputs = method(self.data)
        else:
            outputs, shape = [], (*grid.shape, self.data.shape[3])
            for index, parts in enumerate(map(method, self.frames)):
                outputs = outputs or [np.empty(shape, part.dtype, order="F") for part in parts]
                for output, part in zip(outputs, parts, strict=True):
                    output[..., index] = part
        return [replace(self, data=data, grid=grid, provenance=provenance, missing=None) for data in outputs]


def frames(data: np.ndarray) -> list[np.ndarray]:
    return [data] if data.ndim == 3 else list(np.moveaxis(data, 3, 0))


def filled(data: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Give a stray missing voxel its neighbours' mean. A masked-out region becomes zero, like air."""
    from scipy import ndimage

    data = np.where(missing, np.float32(0), data)
    size = (3, 3, 3, 1)[: data.ndim]
    present = ndimage.uniform_filter((~missing).astype(np.float32), size)
    stray = missing & (present > 0.68)
    data[stray] = ndimage.uniform_filter(data, size)[stray] / present[stray]
    return data
