"""What kind of image a volume is: by its name or sidecar, its intent code, and its values."""

import numpy as np

from mrsr.estimation import wild_air
from mrsr.image import labels
from mrsr.image.grid import Grid
from mrsr.image.intensity import Scale, is_magnitude
from mrsr.image.kind import Kind
from mrsr.image.orientation import Orientation
from mrsr.io import files, naming, sidecar

LABEL_INTENTS = (1002, 1003)  # NIfTI's `label` and `neuroname`
STATISTIC_INTENTS = range(2, 25)
MAP_TYPES = ("ADC", "EADC", "FA", "T1 MAP", "T2 MAP", "T2_STAR MAP", "UNI")  # in DICOM's image type
MIN_NEGATIVE = 0.002  # the share of a signed map's voxels that are below zero
# In a label map, a value is shared with this many of its neighbours; fewer will do given its name.
FLAT, FLAT_IF_NAMED = 0.4, 0.15
FEW = 16  # values, fewer than any scan has
BLOCKY = 0.78  # flatter, along two axes, than a scan enlarged by nearest neighbours
LINES = 300  # read along each axis
WRAP, MIN_WRAPS = (
    0.75,
    0.0005,
)  # a step of this share of the range is a wrap; the least share of steps that are
TURNS = ((-np.pi, 2 * np.pi), (0, 2 * np.pi), (-4096, 8192))  # the start and the span of a whole turn


def named(path: files.Location | None) -> Kind | None:
    """The kind that a file's name or its sidecar suggests."""
    if path is None:
        return None
    fields, by_name = sidecar.fields(path), naming.kind(path)
    types = fields["ImageType"] if isinstance(fields.get("ImageType"), list) else []
    if fields.get("Units") == "rad" or "P" in types or "PHASE" in types:
        # A field map in Hz, made from phases, may keep their image type.
        return Kind.SIGNED if fields.get("Units") in ("Hz", "rad/s", "T") else Kind.PHASE
    if by_name in (None, Kind.MAP) and any(kind in types for kind in MAP_TYPES):
        return Kind.MAP
    if by_name is Kind.MAP and "ORIGINAL" in types and "M" in types:
        return None  # the images that a map is fitted to are often named after it
    return None if by_name is Kind.PHASE and ("M" in types or "MAGNITUDE" in types) else by_name


def is_perfusion(path: files.Location | None) -> bool:
    """Whether a file's name or its sidecar says that it is arterial spin labelling."""
    return path is not None and (naming.is_asl(path) or "ArterialSpinLabelingType" in sidecar.fields(path))


def decide(scan: np.ndarray, tissue: np.ndarray, intent: int, suggested: Kind | None) -> Kind:
    """`tissue` holds a sample of the values outside any background."""
    if is_phase(scan, suggested):
        return Kind.PHASE
    if _are_labels(scan, tissue, stated=intent in LABEL_INTENTS, named=suggested is Kind.LABELS):
        return Kind.LABELS
    signed = intent in STATISTIC_INTENTS or suggested is Kind.SIGNED or is_signed(tissue)
    return Kind.SIGNED if signed else Kind.MAGNITUDE


def is_map(scan: np.ndarray, grid: Grid, suggested: Kind | None) -> bool:
    """Whether what would pass for a magnitude is a fitted quantity."""
    return suggested is Kind.MAP or wild_air.is_present(Orientation.thickest_last(grid).data(scan))


def is_signed(tissue: np.ndarray) -> bool:
    """Whether it has more negative values than resampling leaves in a magnitude."""
    if np.count_nonzero(tissue < 0) <= MIN_NEGATIVE * tissue.size:
        return False
    scale = Scale.from_data(tissue)
    return bool(scale.floor) or not is_magnitude(scale.to_unit(tissue))


def _lines(scan: np.ndarray) -> list[np.ndarray]:
    """For each axis, some of the lines along it that are not blank, as columns."""
    found = []
    for cube in (np.moveaxis(scan, axis, 0) for axis in range(3) if scan.shape[axis] > 1):
        rows, columns = np.nonzero(cube.any(axis=0))
        chosen = slice(None, None, len(rows) // LINES + 1)
        found.append(cube[:, rows[chosen], columns[chosen]])
    return found


def is_phase(scan: np.ndarray, suggested: Kind | None) -> bool:
    """Phase wraps from one end of its range to the other. With no name, that range must be a turn."""
    span, named = float(np.ptp(scan)), suggested is Kind.PHASE
    turn = any(abs(span / whole - 1) < 0.02 and abs(scan.min() - low) < 0.02 * whole for low, whole in TURNS)
    if not span or not (named or turn):
        return False
    steps = np.concatenate(
        [np.abs(np.diff(lines, axis=0))[(lines[1:] != 0) & (lines[:-1] != 0)] for lines in _lines(scan)]
    )
    return bool((named and turn) or np.count_nonzero(steps > WRAP * span) > MIN_WRAPS * steps.size)


def _are_labels(scan: np.ndarray, tissue: np.ndarray, stated: bool, named: bool) -> bool:
    """Whole numbers in flat regions. A scan stored as integers changes from voxel to voxel."""
    if not labels.are_whole(tissue):
        return False
    lowest, highest = scan.min(), scan.max()
    if stated or lowest == highest or (lowest, highest) == (0, 1):
        return bool(stated or named or lowest != highest) and labels.are_whole(scan)
    along = [np.round(lines) for lines in _lines(scan)]
    return _are_regions(along, named) and bool(np.count_nonzero(scan) > 1) and labels.are_whole(scan)


def _are_regions(along: list[np.ndarray], named: bool) -> bool:
    before, after = (
        np.concatenate([lines[part].ravel() for lines in along]) for part in (np.s_[:-1], np.s_[1:])
    )
    changes = before != after
    # Lesions and landmarks may be single voxels, but they border on nothing but zero.
    if np.count_nonzero(changes & (before != 0) & (after != 0)) <= 0.1 * np.count_nonzero(changes):
        return True
    if named:
        return (~changes)[after != 0].mean() > FLAT_IF_NAMED
    if len(np.unique(after)) <= FEW:
        return max(map(_flatness, along)) > FLAT
    # A smooth field stored as integers is flat too, but climbs in small steps.
    if (np.abs(after - before)[changes] <= 2).mean() > 0.8:
        return False
    # So is a scan enlarged by nearest neighbours, until its repeated planes are left out.
    unrepeated = (lines[np.r_[True, np.diff(lines, axis=0).any(axis=1)]] for lines in along)
    return max(map(_flatness, unrepeated)) > FLAT or bool(np.median([*map(_flatness, along)]) > BLOCKY)


def _flatness(lines: np.ndarray) -> float:
    """How often the typical value, other than zero, follows itself along a line."""
    values, index = np.unique(lines[1:], return_inverse=True)
    shares = np.bincount(index.ravel(), (np.diff(lines, axis=0) == 0).ravel()) / np.bincount(index.ravel())
    return float(np.median(shares[values != 0])) if values.any() else 0.0
