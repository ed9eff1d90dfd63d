"""A figure of scans side by side, on shared scales and with their true aspect."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mrsr.image import resampling
from mrsr.image.grid import Grid
from mrsr.image.intensity import AIR, Scale
from mrsr.image.orientation import Orientation
from mrsr.image.volume import Volume
from mrsr.utils.errors import InputError

PLANES = {"sagittal": 0, "coronal": 1, "axial": 2}
BACKING = {"color": "black", "alpha": 0.6, "linewidth": 0, "pad": 1}  # of text over an image
PANEL = 2.0  # inches across


def draw(
    figure: Figure,
    scans: Sequence[tuple[str, Volume]],
    planes: Sequence[str],
    at: Sequence[float] | None = None,
    differences: bool = False,
    uncertainty: Volume | None = None,
) -> None:
    """A column a scan and a row a plane, through the world point `at` or the middle of the tissue.

    With `differences`, a second row shows how far each scan is from the first. The uncertainty goes
    in that row too, under the first scan. Coarse scans are shown with their own blocky voxels.
    """
    finest = min((volume for _, volume in scans), key=lambda volume: volume.grid.voxel.prod())
    shown = scans[0][1] if differences else finest
    turn = Orientation.nearest(shown.grid.affine)
    grid, scale = turn.grid(shown.grid), Scale.from_data(shown.frames[0])
    centre = _centre(scale.to_unit(turn.data(shown.frames[0])), grid, at)

    def cut(volume: Volume, plane: str) -> np.ndarray:
        across = np.arange(3) == PLANES[plane]
        sheet = grid.lattice(np.where(across, 1, grid.shape), 1, across * centre)
        return resampling.onto(volume.frames[0], volume.grid, sheet, "nearest").squeeze(PLANES[plane]).T

    pictures = {plane: [cut(volume, plane) for _, volume in scans] for plane in planes}
    errors: dict[str, list[np.ndarray | None]] = {}
    if differences or uncertainty:
        for plane, (first, *others) in pictures.items():
            deviation = None if uncertainty is None else cut(uncertainty, plane)
            errors[plane] = [deviation, *(np.abs(other - first) if differences else None for other in others)]
    maps = [picture.ravel() for row in errors.values() for picture in row if picture is not None]
    worst = float(np.percentile(np.concatenate(maps), 99.5)) if maps else 0

    rows = [(plane, is_error) for plane in planes for is_error in ([False, True] if maps else [False])]
    sizes = {plane: np.delete(grid.voxel * grid.shape, PLANES[plane]) for plane in planes}
    heights = [float(np.clip(sizes[plane][1] / sizes[plane][0], 0.1, 4)) for plane, _ in rows]
    figure.set_size_inches(PANEL * len(scans) + 0.7 * bool(maps), PANEL * sum(heights) + 0.25)
    panels = figure.subplots(len(rows), len(scans), squeeze=False, height_ratios=heights)
    for row, (plane, is_error) in zip(panels, rows, strict=True):
        look: dict[str, Any] = {"cmap": "gray", "vmin": scale.floor, "vmax": scale.floor + scale.span}
        if is_error:
            look = {"cmap": "magma", "vmin": 0, "vmax": worst or 1}
        for column, (axes, picture) in enumerate(
            zip(row, (errors if is_error else pictures)[plane], strict=True)
        ):
            axes.set_axis_off()
            if picture is None:
                continue
            width, height = sizes[plane]
            image = axes.imshow(
                picture, origin="lower", extent=(0, width, 0, height), interpolation="nearest", **look
            )
            side = "P" if plane == "sagittal" else "L"
            corner = ("|difference|" if column else "uncertainty") if is_error else ("" if column else side)
            axes.text(
                0.02, 0.98, corner, color="white", va="top", size=7, bbox=BACKING, transform=axes.transAxes
            )
        if is_error:
            figure.colorbar(image, ax=row, shrink=0.8, pad=0.01, panchor=False)
    for axes, (name, _) in zip(panels[0], scans, strict=True):
        axes.set_title(name)


def _centre(data: np.ndarray, grid: Grid, at: Sequence[float] | None) -> np.ndarray:
    if at is None:
        tissue = np.argwhere(data[::2, ::2, ::2] > 2 * AIR)
        return np.round(2 * tissue.mean(axis=0)) if len(tissue) else np.array(grid.shape) // 2
    index = np.round(np.linalg.solve(grid.affine, [*at, 1])[:3])
    if (index < 0).any() or (index >= grid.shape).any():
        raise InputError(f"the point {','.join(f'{x:g}' for x in at)} mm is outside the scan")
    return index
