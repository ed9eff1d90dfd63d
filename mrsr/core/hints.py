"""Deciding how a scan was acquired: the options, else its record, else its sidecar, else its voxels."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from mrsr.core import estimate
from mrsr.core.errors import InputError
from mrsr.core.grid import Grid
from mrsr.core.protocol import SLICE_KINDS, Profile, Protocol
from mrsr.core.sidecar import Sidecar
from mrsr.core.volume import Volume

# A real slice profile lies between a box and a Gaussian. The box undoes less blur, so it is the safe one.
REAL_SLICES = "box"
THICKNESS_RANGE = (0.1, 4.0)  # in slice spacings


@dataclass(frozen=True)
class Hints:
    """What the user and the converter say. `thickness` is in mm."""

    kind: str = "auto"
    thickness: float | None = None
    sidecar: Sidecar = field(default_factory=Sidecar)


def slice_axis(grid: Grid) -> int:
    """The axis with the longest voxels; of equals the last, where converters put slices."""
    return int(np.flatnonzero(grid.voxel >= 0.99 * grid.voxel.max())[-1])


def with_thickness(
    profiles: tuple[Profile, ...], grid: Grid, axis: int, millimetres: float
) -> tuple[Profile, ...]:
    share, kind = float(millimetres / grid.voxel[axis]), profiles[axis].kind
    if not THICKNESS_RANGE[0] <= share <= THICKNESS_RANGE[1]:
        raise InputError(
            f"slices {millimetres:g} mm thick cannot be {grid.voxel[axis]:.3g} mm apart; "
            "give --slice-thickness in mm"
        )
    profile = Profile(kind if kind in SLICE_KINDS else REAL_SLICES, share)
    return (*profiles[:axis], profile, *profiles[axis + 1 :])


def resolve(volume: Volume, hints: Hints) -> Protocol:
    grid = volume.grid
    protocol = _recorded(volume)
    if protocol is None:
        protocol = _converted(estimate.protocol(volume.frames[0], grid), hints.sidecar, grid)
    profiles, axis = protocol.profiles, slice_axis(grid)
    if hints.kind != "auto":
        # Naming the kind keeps a thickness that a record or sidecar gave.
        known = protocol.source != "the scan"
        profiles = tuple(Profile(hints.kind, p.thickness if known else 1.0) for p in profiles)
    if hints.thickness is not None:
        profiles = with_thickness(profiles, grid, axis, hints.thickness)
    told = hints.kind != "auto" or hints.thickness is not None
    return replace(protocol, profiles=profiles, source="the options") if told else protocol


def _recorded(volume: Volume) -> Protocol | None:
    with suppress(KeyError, TypeError, ValueError):
        if volume.record["command"] == "downsample":
            return Protocol.from_json(volume.record["acquisition"], "the header")
    return None


def _converted(estimated: Protocol, sidecar: Sidecar, grid: Grid) -> Protocol:
    """Apply the sidecar, if its slices are still this grid's: a resampled scan often keeps an old one."""
    stated = sidecar.spacing or sidecar.thickness
    axis = slice_axis(grid)
    if stated is not None:
        fitting = np.flatnonzero(np.isclose(grid.voxel, stated, rtol=0.02))
        # With no spacing stated, 2D slices may lie a gap apart.
        gapped = (
            not sidecar.spacing
            and sidecar.dimensions != "3D"
            and axis == grid.thick_axis
            and 0.5 < stated / grid.voxel[axis] < 1.5
        )
        if not len(fitting) and not gapped:
            return estimated
        axis = axis if gapped else int(fitting[-1])
    profiles: tuple[Profile, ...] = (Profile("kspace"),) * 3
    if sidecar.dimensions == "2D" or (sidecar.dimensions != "3D" and stated and axis == grid.thick_axis):
        profiles = with_thickness(profiles, grid, axis, sidecar.thickness or grid.voxel[axis])
    elif sidecar.dimensions != "3D":
        return estimated
    return replace(estimated, profiles=profiles, source="the sidecar")
