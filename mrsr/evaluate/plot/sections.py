"""What a figure of slices shows: where the scans are cut, and the grey window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from mrsr.image import resampling
from mrsr.image.grid import MAX_SIDE, Grid
from mrsr.image.intensity import AIR, Scale
from mrsr.image.orientation import Orientation
from mrsr.image.volume import Volume
from mrsr.utils.errors import InputError

PLANES = {"sagittal": 0, "coronal": 1, "axial": 2}
SIDES = ("LR", "PA", "IS")  # the low and the high end of each of the world's axes
PEAK = 1.5  # a small lesion's brightest voxel is at most this many times the median around it
BRIGHTEST = 2.5  # on the unit scale: a window any wider would leave the tissue too dark to read


@dataclass(frozen=True)
class Section:
    """A `sheet` one voxel thick, whose axes run to the right, the front and the top of the patient."""

    sheet: Grid
    axis: int  # that it lies across
    mirrored: bool

    @classmethod
    def through(
        cls, grid: Grid, centre: np.ndarray, plane: str, zoom: float = 1, mirrored: bool = False
    ) -> Section:
        """The part of a plane around the voxel `centre` that spans 1 / `zoom` of the grid's longest side."""
        side = (grid.voxel * grid.shape).max() / zoom
        shape = np.clip(np.round(side / grid.voxel), 1, grid.shape)
        shape[PLANES[plane]] = 1
        first = np.clip(centre - shape // 2, 0, grid.shape - shape)
        return cls(grid.lattice(shape, 1, first), PLANES[plane], mirrored)

    def resolving(self, grids: Sequence[Grid]) -> Section:
        """With its pixels divided until none is longer than any of the grids' voxels, in that direction."""
        crossed = np.max(
            [np.linalg.norm(self.sheet.indices_in(grid)[:3, :3], axis=0) for grid in grids], axis=0
        )
        parts = np.minimum(np.ceil(crossed - 0.05), MAX_SIDE // np.array(self.sheet.shape)).clip(1)
        parts[self.axis] = 1
        return replace(self, sheet=self.sheet.scaled(1 / parts))

    @property
    def extent(self) -> np.ndarray:
        """Its width and height in mm."""
        return np.delete(self.sheet.voxel * self.sheet.shape, self.axis)

    @property
    def sides(self) -> tuple[str, str, str]:
        """The patient's side at the picture's left, right and top."""
        across, up = (ends for axis, ends in enumerate(SIDES) if axis != self.axis)
        return across[self.mirrored], across[not self.mirrored], up[1]

    def cut(self, volume: Volume) -> np.ndarray:
        """Return rows from the bottom up. A coarser scan keeps its own blocky voxels."""
        picture = resampling.onto(volume.frames[0], volume.grid, self.sheet, "nearest").squeeze(self.axis).T
        return picture[:, ::-1] if self.mirrored else picture


def upright(volume: Volume) -> Volume:
    """The first frame, with its axes in the order and direction nearest to the world's."""
    turn = Orientation.nearest(volume.grid.affine)
    return Volume(turn.data(volume.frames[0]), turn.grid(volume.grid))


def middle(scan: Volume, scale: Scale) -> np.ndarray:
    """The voxel at the middle of the tissue."""
    tissue = np.argwhere(scale.to_unit(scan.data[::2, ::2, ::2]) > 2 * AIR)
    return np.round(2 * tissue.mean(axis=0)) if len(tissue) else np.array(scan.grid.shape) // 2


def voxel_at(grid: Grid, point: Sequence[float], what: str = "the point") -> np.ndarray:
    index = np.round(np.linalg.solve(grid.affine, [*point, 1])[:3])
    if (index < 0).any() or (index >= grid.shape).any():
        raise InputError(f"{what} {','.join(f'{x:g}' for x in point)} mm is outside the scan")
    return index


def deepest(mask: Volume) -> list[float]:
    """The point deepest inside the mask's largest region. The mean of many lesions would lie in none."""
    regions, count = ndimage.label(mask.frames[0] > 0)
    if not count:
        raise InputError("the mask is empty, so it gives no place to cut; give --at")
    largest = int(np.bincount(regions[regions > 0]).argmax())
    box = ndimage.find_objects(regions, largest)[-1]
    depth = ndimage.distance_transform_edt(np.pad(regions[box] == largest, 1), sampling=mask.grid.voxel)
    best = np.argwhere(depth == depth.max())
    index = best[len(best) // 2] - 1 + [part.start for part in box]
    return (mask.grid.affine @ [*index, 1])[:3].tolist()


def grey_window(pictures: Sequence[np.ndarray], scale: Scale) -> tuple[float, float]:
    """From the background to the brightest thing shown, so that lesions keep their texture.

    A scan's percentiles cannot give that, since lesions are too few of its voxels. Lone spikes do not count.
    A signed map's reaches down to its negative clusters.
    """
    bottom, top = 0.0, 1.0
    for unit in map(scale.to_unit, pictures):
        smooth = ndimage.median_filter(unit, 3)
        top = max(top, float(np.minimum(unit, PEAK * ndimage.maximum_filter(smooth, 3)).max()))
        bottom = min(bottom, float(smooth.min())) if scale.floor < 0 else 0
    return scale.floor + scale.span * max(bottom, -BRIGHTEST), scale.floor + scale.span * min(top, BRIGHTEST)


def outline(inside: np.ndarray) -> np.ndarray:
    """The edges between pixels inside and outside, as (edge, end, xy) in pixels from the picture's corner."""
    vertical = np.argwhere(inside[:, 1:] != inside[:, :-1])[:, None, ::-1] + [[1, 0], [1, 1]]
    horizontal = np.argwhere(inside[1:] != inside[:-1])[:, None, ::-1] + [[0, 1], [1, 1]]
    return np.concatenate([vertical, horizontal])
