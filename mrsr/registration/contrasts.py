"""Rigid alignment of two scans of one person in any contrasts, checked against the images."""

from dataclasses import replace

import numpy as np
from nibabel.affines import apply_affine, from_matvec

from mrsr.image.intensity import AIR, Scale
from mrsr.image.volume import Volume
from mrsr.registration import refinement, rigid
from mrsr.registration.refinement import Alignment
from mrsr.utils.errors import InputError

DIM = 0.6  # of the brightest volume's mean
LEVELS = np.array([22, 45, 90])  # voxels across the field of view, in each round of the search
# Two contrasts of one head share a fifth of their detail or more; those of two heads, under a tenth.
# Thick slices in two planes are compared blurred, and then agree more.
# Blurs in pixels, and the least accepted at each.
MIN_AGREEMENT = (0.0, 2.0), (0.12, 0.2)


def align(slices: Volume, other: Volume, smooth: bool = False) -> Alignment:
    """The search starts where the headers say, and failing that with the two centres of mass together."""
    slices, other = (replace(v, data=_clearest(v)) for v in (slices, other))
    if not (np.ptp(slices.data) and np.ptp(other.data)) or min(*slices.grid.shape, *other.grid.shape) < 4:
        raise InputError("a blank image, or one under 4 voxels thick, cannot be aligned")
    side = rigid.field_of_view(slices, other)
    resolutions = np.maximum(side / LEVELS, max(v.grid.voxel.min() for v in (slices, other)))
    even = rigid.evenly_lit(slices, other)
    centred = from_matvec(np.eye(3), _centre(other) - _centre(slices))
    for (fixed, moving), start in ((even, None), ((slices, other), None), ((slices, other), centred)):
        try:
            rough = rigid.register(fixed, moving, resolutions, start=start)
            found = refinement.refine(slices, other, rough, smooth)
        except InputError:
            continue
        if found.agreement >= np.interp(found.blur, *MIN_AGREEMENT):
            return found
    raise InputError(
        "the alignment failed: too few edges agree, or too little overlaps; "
        "check that both show one person, and give whole scans"
    )


def register(fixed: Volume, moving: Volume) -> np.ndarray:
    """Return the 4x4 map that takes a point of `fixed`, in mm, to the same anatomy in `moving`."""
    if moving.grid.voxel.max() > fixed.grid.voxel.max():
        return np.linalg.inv(align(moving, fixed).matrix)
    return align(fixed, moving).matrix


def _clearest(volume: Volume) -> np.ndarray:
    """The first volume that is not dim, as a diffusion-weighted one or a perfusion difference is."""
    levels = np.array([np.abs(frame[::2, ::2]).mean() for frame in volume.frames])
    return volume.frames[int(np.argmax(levels >= DIM * levels.max()))]


def _centre(volume: Volume) -> np.ndarray:
    data = volume.data[::2, ::2, ::2]
    tissue = np.argwhere(Scale.from_data(data).to_unit(data) > 2 * AIR)
    return apply_affine(volume.grid.affine, 2 * tissue.mean(axis=0) if len(tissue) else np.zeros(3))
