"""Deciding how a scan was acquired: the options, else its record, else its sidecar, else its voxels."""

import logging
from dataclasses import dataclass, field, replace

import numpy as np

from mrsr.estimation import blur
from mrsr.image.acquisition import SLICE_KINDS, AcquisitionParameters, Origin, Profile
from mrsr.image.grid import Grid
from mrsr.image.provenance import Provenance, RecordedAcquisition
from mrsr.image.volume import Volume
from mrsr.io.sidecar import Sidecar
from mrsr.utils.errors import InputError

log = logging.getLogger(__name__)

# A real slice profile lies between a box and a Gaussian. The box undoes less blur, so it is the safe one.
REAL_SLICES = "box"
THICKNESS_RANGE = (0.1, 4.0)  # in slice spacings


@dataclass(frozen=True)
class Overrides:
    """What the user and the converter say. `thickness` is in mm."""

    kind: str = "auto"
    thickness: float | None = None
    sidecar: Sidecar = field(default_factory=Sidecar)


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


def resolve(volume: Volume, overrides: Overrides) -> AcquisitionParameters:
    """Decide the profiles, and the noise of the first volume that is not blank."""
    grid, told = volume.grid, overrides.kind != "auto"
    parameters = blur.parameters(next((f for f in volume.frames if f.any()), volume.frames[0]), grid)
    parameters = _converted(parameters, overrides, grid)
    noted = recorded(volume)
    if any(noted.profiles):
        # Noise may have been there before, or been added since.
        profiles = tuple(new or old for new, old in zip(noted.profiles, parameters.profiles, strict=True))
        parameters = AcquisitionParameters(profiles, max(noted.noise, parameters.noise), _origin(volume))

    profiles = parameters.profiles
    if told:
        # A slice profile lies across the slices. Naming its kind keeps a thickness that is on record.
        axes = (
            [grid.thick_axis] if overrides.kind in SLICE_KINDS and grid.thick_axis is not None else range(3)
        )
        profiles = tuple(
            Profile(overrides.kind, p.relative_width if parameters.origin is not Origin.VOXELS else 1.0)
            if axis in axes
            else p
            for axis, p in enumerate(profiles)
        )
    if overrides.thickness is not None:
        profiles = with_thickness(profiles, grid, grid.slice_axis, overrides.thickness)
    return (
        replace(parameters, profiles=profiles, origin=Origin.OPTIONS)
        if told or overrides.thickness
        else parameters
    )


def recorded(volume: Volume) -> RecordedAcquisition:
    """What the header notes of the volume's own acquisition. An axis `downsample` left alone has none."""
    return volume.provenance.own_acquisition if volume.provenance else RecordedAcquisition()


def carried(
    provenance: Provenance, volume: Volume, overrides: Overrides, noise: float | None = None
) -> Provenance:
    """Add what a command that keeps the grid knows of the acquisition, for `infer` to find later.

    The output has no sidecar, and once denoised it would look more blurred than it is.
    """
    if (
        volume.grid.voxel.max() <= blur.FINE_VOXEL
        and overrides == Overrides()
        and not any(recorded(volume).profiles)
    ):
        return provenance
    try:
        parameters = resolve(volume, overrides)
    except InputError:
        # An impossible thickness matters only to `infer`, which has an option to put it right.
        return provenance
    acquisition = RecordedAcquisition(parameters.profiles, parameters.noise if noise is None else noise)
    return replace(provenance, acquisition=acquisition, known_from=parameters.origin)


def _origin(volume: Volume) -> Origin:
    guessed = volume.provenance and volume.provenance.known_from is Origin.VOXELS
    return Origin.VOXELS if guessed else Origin.HEADER


def _converted(estimated: AcquisitionParameters, overrides: Overrides, grid: Grid) -> AcquisitionParameters:
    """Apply the sidecar, if its slices are still this grid's: a resampled scan often keeps an old one."""
    sidecar, axis = overrides.sidecar, grid.slice_axis
    stated = sidecar.spacing or sidecar.thickness
    sliced = sidecar.dimensions == "2D" or (sidecar.dimensions != "3D" and stated and axis == grid.thick_axis)
    # With no spacing stated, 2D slices may lie a gap apart.
    gapped = sliced and stated and not sidecar.spacing and axis == grid.thick_axis
    if stated and not (gapped and 0.5 < stated / grid.voxel[axis] < 1.5):
        fitting = np.flatnonzero(np.isclose(grid.voxel, stated, rtol=0.02))
        if not len(fitting):
            if grid.thick_axis is not None and not overrides.thickness:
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
        thickness = overrides.thickness or sidecar.thickness or grid.voxel[axis]
        profiles = with_thickness(profiles, grid, axis, thickness)
    elif sidecar.dimensions != "3D":
        return estimated
    return replace(estimated, profiles=profiles, origin=Origin.SIDECAR)
