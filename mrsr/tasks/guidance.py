"""Detail between a scan's slices, borrowed from a sharp scan of the same person in another contrast."""

from dataclasses import replace

import numpy as np

from mrsr.estimation.content import Content
from mrsr.image import output_grid
from mrsr.image.grid import Grid
from mrsr.image.intensity import AIR
from mrsr.image.volume import Volume
from mrsr.neural.guidance.inference import GuidanceNetwork
from mrsr.physics.operators import SeparableOperator
from mrsr.registration.guides import AlignedGuide
from mrsr.utils.errors import InputError, concerning

MIN_SHARPER = 1.4  # times finer than the scan, along its slice axis
MARGIN = 6  # voxels of air that are kept around the tissue


class Guide:
    """Aligns a sharp `guide` to one scan. `name` is for messages."""

    def __init__(self, guide: Volume, name: str, scan: Volume, network: GuidanceNetwork) -> None:
        with concerning(f"its guide {name}"):
            content = Content.from_volume(guide)
            content.check_intensities(labels_too=True)
            if guide.data.ndim > 3:
                raise InputError("it is a series; give one volume")
            across = scan.grid.affine[:3, scan.grid.slice_axis]
            if np.linalg.norm(np.linalg.solve(guide.grid.affine[:3, :3], across)) < MIN_SHARPER:
                raise InputError(
                    "it is no sharper than the scan across the slices; give a finer one, or none"
                )
            self.aligned, self.network = AlignedGuide(content.standard(), scan), network

    def improve(self, solution: np.ndarray, scan: np.ndarray, operator: SeparableOperator) -> None:
        """Add the guide's detail to `solution`, which is `scan` restored alone."""
        box, fine, coarse = _around_tissue(scan, operator)
        part = replace(operator, fine=fine, coarse=coarse)
        solution[box] += self.network(*self.aligned.on(fine), scan[box], solution[box], part)


def _around_tissue(scan: np.ndarray, operator: SeparableOperator) -> tuple[tuple[slice, ...], Grid, Grid]:
    """A box that leaves out air, along the axes that the scan and its image share; and its two grids."""
    tissue, low, high = scan > 3 * AIR, np.zeros(3), np.full(3, np.inf)
    for axis in {0, 1, 2} - {*operator.sampled_axes}:
        if len(filled := np.flatnonzero(tissue.any(tuple({0, 1, 2} - {axis})))):
            low[axis], high[axis] = filled[0] - MARGIN, filled[-1] + 1 + MARGIN
    (box, fine), (_, coarse) = (output_grid.part(g, low, high) for g in (operator.fine, operator.coarse))
    return tuple(slice(None) if a in operator.sampled_axes else s for a, s in enumerate(box)), fine, coarse
