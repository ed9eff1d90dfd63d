"""Deciding how a scan was acquired: the options, else its record, else its sidecar, else its voxels."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mrsr.estimation import blur
from mrsr.image.acquisition import SLICE_KINDS, Profile, Protocol, as_record
from mrsr.image.grid import Grid
from mrsr.image.volume import Volume
from mrsr.io.sidecar import Sidecar
from mrsr.utils.errors import InputError

log = logging.getLogger(__name__)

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
    """Decide the profiles, and the noise of the first volume that is not blank."""
    grid, told = volume.grid, hints.kind != "auto"
    protocol = blur.protocol(next((f for f in volume.frames if f.any()), volume.frames[0]), grid)
    protocol = _converted(protocol, hints, grid)
    noted, noise = recorded(volume)
    if any(noted):
        # Noise may have been there before, or been added since.
        profiles = tuple(new or old for new, old in zip(noted, protocol.profiles, strict=True))
        protocol = Protocol(profiles, max(noise, protocol.noise), _origin(volume))

    profiles = protocol.profiles
    if told:
        # A slice profile lies across the slices. Naming its kind keeps a thickness that is on record.
        axes = [grid.thick_axis] if hints.kind in SLICE_KINDS and grid.thick_axis is not None else range(3)
        profiles = tuple(
            Profile(hints.kind, p.thickness if protocol.source != "the scan" else 1.0) if axis in axes else p
            for axis, p in enumerate(profiles)
        )
    if hints.thickness is not None:
        profiles = with_thickness(profiles, grid, slice_axis(grid), hints.thickness)
    return replace(protocol, profiles=profiles, source="the options") if told or hints.thickness else protocol


def recorded(volume: Volume) -> tuple[list[Profile | None], float]:
    """Return the profiles and the noise that the header notes. An axis `downsample` left alone has none."""
    with suppress(KeyError, TypeError, ValueError):
        fields = volume.record["acquisition"]
        axes = zip(fields["kinds"], fields["thickness"], range(3), strict=True)
        # The record of a restored scan describes its input, not itself.
        own = volume.record["command"] == "downsample" or "known_from" in volume.record
        if own and 0 <= fields["noise"] < float("inf"):
            return [kind and Profile(kind, float(width)) for kind, width, _ in axes], fields["noise"]
    return [None] * 3, 0.0


def carried(volume: Volume, hints: Hints, noise: float | None = None) -> dict[str, Any]:
    """What a command that keeps the grid notes of the acquisition, for `infer` to find later.

    The output has no sidecar, and once denoised it would look more blurred than it is.
    """
    if volume.grid.voxel.max() <= blur.FINE_VOXEL and hints == Hints() and not any(recorded(volume)[0]):
        return {}
    try:
        protocol = resolve(volume, hints)
    except InputError:
        # An impossible thickness matters only to `infer`, which has an option to put it right.
        return {}
    acquisition = as_record(protocol.profiles, protocol.noise if noise is None else noise)
    return {"acquisition": acquisition, "known_from": protocol.source}


def _origin(volume: Volume) -> str:
    return "the scan" if volume.record.get("known_from") == "the scan" else "the header"


def _converted(estimated: Protocol, hints: Hints, grid: Grid) -> Protocol:
    """Apply the sidecar, if its slices are still this grid's: a resampled scan often keeps an old one."""
    sidecar, axis = hints.sidecar, slice_axis(grid)
    stated = sidecar.spacing or sidecar.thickness
    sliced = sidecar.dimensions == "2D" or (sidecar.dimensions != "3D" and stated and axis == grid.thick_axis)
    # With no spacing stated, 2D slices may lie a gap apart.
    gapped = sliced and stated and not sidecar.spacing and axis == grid.thick_axis
    if stated and not (gapped and 0.5 < stated / grid.voxel[axis] < 1.5):
        fitting = np.flatnonzero(np.isclose(grid.voxel, stated, rtol=0.02))
        if not len(fitting):
            if grid.thick_axis is not None and not hints.thickness:
                log.info(
                    "left out a sidecar whose slices are %g mm apart, since its scan's are %.3g; "
                    "`infer --slice-thickness` can stand in for it",
                    stated,
                    grid.voxel[axis],
                )
            return estimated
        axis = int(fitting[-1])
    profiles: tuple[Profile, ...] = (Profile("kspace"),) * 3
    if sliced:
        thickness = hints.thickness or sidecar.thickness or grid.voxel[axis]
        profiles = with_thickness(profiles, grid, axis, thickness)
    elif sidecar.dimensions != "3D":
        return estimated
    return replace(estimated, profiles=profiles, source="the sidecar")
