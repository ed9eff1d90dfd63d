"""Three planes through a volume's anatomy, as a small picture."""

import io
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from scipy import ndimage

from mrsr.image import quality
from mrsr.image.grid import Grid
from mrsr.image.orientation import Orientation
from mrsr.image.volume import Volume

SIDE = 208  # pixels a plane
JPEG_QUALITY = 80  # any less, and the compression takes a noisy scan's grain away
BLOCKY = 1.5  # pixels: a longer voxel is drawn as the block that it is
TISSUE = 0.15  # of the brightest tissue's distance from the background
FEW = 500  # voxels of tissue in a sample, under which all are looked at


@dataclass(frozen=True, eq=False)
class View:
    """Three square planes that cross at a point. Lengths are in mm."""

    axes: np.ndarray  # its columns are unit vectors, the nearest to right, anterior and superior
    crossing: np.ndarray  # in the world, as is the next
    middle: np.ndarray  # of the frame
    width: float

    @classmethod
    def of_anatomy(cls, volume: Volume, labels: bool = False) -> View:
        """Along the volume's own axes, so that an oblique scan shows its slices as they were acquired."""
        turn = Orientation.nearest(volume.grid.affine)
        grid, tissue = turn.grid(volume.grid), _tissue(turn.data(volume.frames[volume.first_filled]))
        low, high = np.percentile(tissue, [0, 100] if labels else [0.2, 99.8], axis=0)
        centre = np.median(tissue, axis=0)
        if labels:
            # The middle of several lesions lies in none of them.
            centre = tissue[np.argmin(np.square((tissue - centre) * grid.voxel).sum(axis=1))]
        width = max(1.1 * ((high - low + 1) * grid.voxel).max(), 16 * grid.voxel.min())
        axes = grid.affine[:3, :3] / grid.voxel
        return cls(axes, _world(grid, np.round(centre)), _world(grid, (low + high) / 2), float(width))

    def through_voxel_of(self, grid: Grid) -> View:
        """Moved to the middle of that grid's nearest voxel, where a thick slice is most like a thin one."""
        index = np.round(np.linalg.solve(grid.affine, [*self.crossing, 1])[:3])
        inside = (index >= 0).all() and (index < grid.shape).all()
        return replace(self, crossing=_world(grid, index)) if inside else self

    def indices(self, grid: Grid) -> np.ndarray:
        """Of each pixel in `grid`, as (3, row, column): sagittal, coronal and axial, side by side."""
        steps = ((np.arange(SIDE) + 0.5) / SIDE - 0.5) * self.width
        to_index = np.linalg.inv(grid.affine)
        along, planes = (to_index[:3, :3] @ self.axes).T[..., None, None], []
        for across, (right, up) in enumerate([(1, 2), (0, 2), (0, 1)]):
            depth = np.linalg.solve(self.axes, self.crossing - self.middle)[across]
            origin = (to_index @ [*self.middle + depth * self.axes[:, across], 1])[:3, None, None]
            planes.append(origin + along[right] * steps - along[up] * steps[:, None])
        return np.concatenate(planes, axis=2)


def picture(volume: Volume, view: View, labels: bool = False) -> bytes:
    """A JPEG of the first volume that is not blank, on a grey scale of its own. Labels are in colour."""
    grid, number = volume.grid, volume.first_filled
    at = view.indices(grid)
    shown = (np.abs(at.T - np.subtract(grid.shape, 1) / 2) <= np.divide(grid.shape, 2)).all(axis=-1).T
    blocky = (grid.voxel > BLOCKY * view.width / SIDE) | labels
    at[blocky] = np.round(at[blocky])
    at, pixels = at[:, shown], np.zeros((*shown.shape, 3) if labels else shown.shape, np.uint8)
    values = ndimage.map_coordinates(volume.frames[number], at, order=1, mode="nearest")
    present = np.ones(len(values), bool)
    if volume.missing is not None:
        missing = volume.missing if volume.missing.ndim == 3 else volume.missing[..., number]
        present = ndimage.map_coordinates(missing.view(np.uint8), at, order=0, mode="nearest") == 0
    shown[shown] = present
    pixels[shown] = (_colours if labels else _greys)(values[present])
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "JPEG", quality=JPEG_QUALITY, optimize=True)
    return stream.getvalue()


def _world(grid: Grid, index: np.ndarray) -> np.ndarray:
    return (grid.affine @ [*index, 1])[:3]


def _tissue(scan: np.ndarray) -> np.ndarray:
    """The indices of some voxels that stand out from the background; or if none does, the corners."""
    for box in quality.sample(scan.shape), (slice(0, None, 1),) * 3:
        values = scan[box].astype(float)
        # The two faces of a thin slab are full of anatomy.
        faces = [values.take([0, -1], axis).ravel() for axis in np.argsort(scan.shape)[1:]]
        apart = np.abs(values - np.median(np.concatenate(faces)))
        found = np.argwhere(apart > (TISSUE * np.percentile(apart[apart > 0], 95) if apart.any() else 0))
        if len(found) >= FEW:
            break
    if not len(found):
        return np.array([(0, 0, 0), np.subtract(scan.shape, 1)])
    return np.multiply(found, [s.step for s in box]) + [s.start for s in box]


def _greys(values: np.ndarray) -> np.ndarray:
    if not values.size:
        return values
    low = np.percentile(values.astype(float), 0.5)
    brighter = values[values > low]
    high = np.percentile(brighter, 99.3) if brighter.size else low + 1
    return np.round(255 * np.clip((values - low) / (high - low), 0, 1))


def _colours(labels: np.ndarray) -> np.ndarray:
    """Steps of the golden angle keep the hues of neighbouring labels apart."""
    hues = 2.4 * np.round(labels.astype(float))[:, None] + np.array([0, 2, 4]) * np.pi / 3
    return (160 + 95 * np.cos(hues)) * (np.round(labels) != 0)[:, None]
