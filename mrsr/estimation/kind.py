"""What kind of image a volume is: by the option, else its name or sidecar, its intent code, or its values."""

import numpy as np

from mrsr.image.intensity import Scale, is_magnitude
from mrsr.image.kind import Kind
from mrsr.io import files, naming, sidecar

LABEL_INTENTS = (1002, 1003)  # NIfTI's `label` and `neuroname`
STATISTIC_INTENTS = range(2, 25)
MAX_LABEL = 2**24  # float32 holds every integer up to here
MIN_NEGATIVE = 0.002  # the share of a signed map's voxels that are below zero
# In a label map, the typical value is shared with this many of its neighbours; fewer will do given its name.
FLAT, FLAT_IF_NAMED = 0.4, 0.15


def named(path: files.Location | None) -> Kind | None:
    """The kind that a file's name or its sidecar suggests."""
    if path is None:
        return None
    fields = sidecar.fields(path)
    types = fields.get("ImageType")
    if fields.get("Units") == "rad" or (isinstance(types, list) and ("P" in types or "PHASE" in types)):
        # A field map in Hz, made from phases, may keep their image type.
        return Kind.SIGNED if fields.get("Units") in ("Hz", "rad/s", "T") else Kind.PHASE
    return naming.kind(path)


def decide(scan: np.ndarray, tissue: np.ndarray, intent: int, suggested: Kind | None) -> Kind:
    """`tissue` holds a sample of the values outside any background."""
    if _are_labels(scan, tissue, stated=intent in LABEL_INTENTS, named=suggested is Kind.LABELS):
        return Kind.LABELS
    if intent in STATISTIC_INTENTS:
        return Kind.SIGNED
    if suggested in (Kind.PHASE, Kind.SIGNED):
        return suggested
    if np.count_nonzero(tissue < 0) <= MIN_NEGATIVE * tissue.size:
        return Kind.MAGNITUDE
    scale = Scale.from_data(tissue)
    return Kind.MAGNITUDE if not scale.floor and is_magnitude(scale.to_unit(tissue)) else Kind.SIGNED


def _are_labels(scan: np.ndarray, tissue: np.ndarray, stated: bool, named: bool) -> bool:
    """Whole numbers in flat regions. A scan stored as integers changes from voxel to voxel."""
    if (tissue != np.round(tissue)).any() or np.abs(tissue).max(initial=0) > MAX_LABEL:
        return False
    lowest, highest = scan.min(), scan.max()
    if stated or lowest == highest or (lowest, highest) == (0, 1):
        return bool((stated or named or lowest != highest) and (scan == np.round(scan)).all())
    flatness, unit_steps, count = 0.0, 0.0, 0
    for axis in (axis for axis in range(3) if scan.shape[axis] > 1):
        lines = np.moveaxis(scan, axis, 0)
        stride = max(1, int(np.sqrt(np.count_nonzero(scan[::4, ::4, ::4]) * 64 / 50_000)))
        lines = lines[:, ::stride, ::stride]
        steps, (values, index) = np.diff(lines, axis=0).ravel(), np.unique(lines[1:], return_inverse=True)
        shares = np.bincount(index.ravel(), steps == 0) / np.bincount(index.ravel())
        if values.any() and (flat := float(np.median(shares[values != 0]))) > flatness:
            flatness, count = flat, len(values)
            unit_steps = float((np.abs(steps) == 1).sum() / (np.count_nonzero(steps) or 1))
    # A smooth field stored as integers is flat too, but climbs a step at a time.
    terraced = count > 12 and unit_steps > 0.7
    flat_enough = flatness > FLAT_IF_NAMED if named else flatness > FLAT and not terraced
    return flat_enough and bool((scan == np.round(scan)).all())
