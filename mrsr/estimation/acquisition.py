"""Deciding how a scan was acquired: the options, else its record, else its sidecar, else its voxels."""

import logging
from dataclasses import dataclass, field, replace

import numpy as np

from mrsr.estimation import blur, noise, zero_filling
from mrsr.image.acquisition import SLICE_KINDS, SMOOTH, AcquisitionParameters, Origin, Profile
from mrsr.image.grid import Grid
from mrsr.image.kind import Kind
from mrsr.image.provenance import Provenance, RecordedAcquisition
from mrsr.image.volume import Volume
from mrsr.io.sidecar import Sidecar
from mrsr.utils.errors import InputError

log = logging.getLogger(__name__)

# A real slice profile lies between a box and a Gaussian. The box undoes less blur, so it is the safe one.
REAL_SLICES = "box"
THICKNESS_RANGE = (0.1, 4.0)  # in slice spacings
KSPACE = Profile("kspace")
Profiles = tuple[Profile, ...]


@dataclass(frozen=True)
class Overrides:
    """What the user and the converter say. `thickness` is in mm."""

    acquisition: str = "auto"
    thickness: float | None = None
    sidecar: Sidecar = field(default_factory=Sidecar)
    sigma: float | None = None  # the noise, in the scan's units
    kind: Kind | None = None  # the user's word
    named_kind: Kind | None = None  # that of the file's name or its sidecar
    perfusion: bool = False  # they say that it is arterial spin labelling


def with_thickness(profiles: Profiles, grid: Grid, axis: int, millimetres: float) -> Profiles:
    share, kind = float(millimetres / grid.voxel[axis]), profiles[axis].kind
    if not THICKNESS_RANGE[0] <= share <= THICKNESS_RANGE[1]:
        raise InputError(
            f"slices {millimetres:g} mm thick cannot be {grid.voxel[axis]:.3g} mm apart; "
            "give --slice-thickness in mm"
        )
    profile = Profile(kind if kind in SLICE_KINDS else REAL_SLICES, share)
    return (*profiles[:axis], profile, *profiles[axis + 1 :])


def resolve(volume: Volume, overrides: Overrides) -> AcquisitionParameters:
    """Decide from the first volume that is not blank."""
    grid, scan = volume.grid, volume.frames[volume.first_filled]
    guessed, bands = blur.profiles(scan, grid), list(zero_filling.bands(scan))
    if (
        guessed[grid.slice_axis] == SMOOTH
        and bands[grid.slice_axis] == 1
        and _partitions_halved(overrides.sidecar, grid)
    ):
        bands[grid.slice_axis] = 0.5
    guessed = tuple(KSPACE if band < 1 else profile for band, profile in zip(bands, guessed, strict=True))
    sliced = any(p.kind in SLICE_KINDS for p in guessed)
    if sliced and (guessed.count(SMOOTH) == 2 or blur.is_sparse(scan, grid)):
        # Smooth anatomy makes sharp slices look like soft ones, and so do vessels alone.
        guessed = tuple(Profile("box", 0.6) if p.kind in SLICE_KINDS else p for p in guessed)
    profiles, origin = guessed, Origin.VOXELS
    if converted := _converted(overrides, grid):
        # A scan smoothed after conversion often keeps its sidecar.
        smoothed = all(profile == SMOOTH for profile in guessed)
        profiles, origin = (guessed, origin) if smoothed else (converted, Origin.SIDECAR)
    noted = recorded(volume)
    if any(noted.profiles):
        profiles = tuple(new or old for new, old in zip(noted.profiles, profiles, strict=True))
        origin = Origin.HEADER
        if volume.provenance and volume.provenance.known_from is Origin.VOXELS:
            profiles, origin = blur.safe(profiles, grid), Origin.VOXELS

    if (kind := overrides.acquisition) != "auto":
        # A slice profile lies across the slices. Naming its kind keeps a thickness that is on record.
        axes = [grid.thick_axis] if kind in SLICE_KINDS and grid.thick_axis is not None else range(3)
        profiles = tuple(
            Profile(kind, 1.0 if origin is Origin.VOXELS else p.relative_width) if axis in axes else p
            for axis, p in enumerate(profiles)
        )
    if overrides.thickness is not None:
        profiles = with_thickness(profiles, grid, grid.slice_axis, overrides.thickness)
    return AcquisitionParameters(
        profiles,
        # Noise may have been there before the record was written, or been added since.
        max(noted.noise, noise.level(scan, grid)) if overrides.sigma is None else overrides.sigma,
        Origin.OPTIONS if kind != "auto" or overrides.thickness else origin,
        tuple(band if p == KSPACE else 1.0 for band, p in zip(bands, profiles, strict=True)),
    )


def recorded(volume: Volume) -> RecordedAcquisition:
    """What the header notes of the volume's own acquisition. An axis `downsample` left alone has none."""
    return volume.provenance.own_acquisition if volume.provenance else RecordedAcquisition()


def carried(provenance: Provenance, volume: Volume, overrides: Overrides, sigma: float) -> Provenance:
    """Add what a command that keeps the grid knows of the acquisition, for `infer` to find later.

    A pipe has no sidecar, and once denoised a scan would look smoother than it is.
    """
    try:
        parameters = resolve(volume, replace(overrides, sigma=sigma))
    except InputError:
        # An impossible thickness matters only to `infer`, which has an option to put it right.
        return provenance
    acquisition = RecordedAcquisition(parameters.profiles, parameters.noise)
    return replace(provenance, acquisition=acquisition, known_from=parameters.origin)


def _partitions_halved(sidecar: Sidecar, grid: Grid) -> bool:
    """A 3D scan that was zero-filled across its slices states a thickness of twice their spacing."""
    return (
        sidecar.dimensions == "3D" and abs((sidecar.thickness or 0) / grid.voxel[grid.slice_axis] - 2) < 0.1
    )


def _converted(overrides: Overrides, grid: Grid) -> Profiles | None:
    """The sidecar's profiles, if its slices are this grid's: a resampled scan often keeps an old one."""
    sidecar, axis = overrides.sidecar, grid.slice_axis
    stated = sidecar.spacing or sidecar.thickness
    sliced = sidecar.dimensions == "2D" or (sidecar.dimensions != "3D" and stated and axis == grid.thick_axis)
    # With no spacing stated, 2D slices may lie a gap apart.
    gapped = sliced and stated and not sidecar.spacing and axis == grid.thick_axis
    if _partitions_halved(sidecar, grid):
        return (KSPACE,) * 3
    if stated and not (gapped and 0.49 < stated / grid.voxel[axis] < 1.5):
        fitting = np.flatnonzero(np.isclose(grid.voxel, stated, rtol=0.02))
        if not len(fitting):
            if grid.thick_axis is not None and not overrides.thickness:
                log.info(
                    "%s: left out its sidecar, whose slices are %g mm %s, since its own are %.3g apart; "
                    "`infer --slice-thickness` can stand in for it",
                    sidecar.scan,
                    stated,
                    "apart" if sidecar.spacing else "thick",
                    grid.voxel[axis],
                )
            return None
        axis = int(fitting[-1])
    if sliced:
        return with_thickness(
            (KSPACE,) * 3, grid, axis, overrides.thickness or sidecar.thickness or grid.voxel[axis]
        )
    return (KSPACE,) * 3 if sidecar.dimensions == "3D" else None
