"""Diffusion gradient tables in FSL's form, which BIDS shares."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mrsr.image.grid import Grid
from mrsr.io import bids, files
from mrsr.utils.errors import InputError, concerning

VECTORS = (".bvec", ".bvecs")
ENDINGS = (".bval", ".bvals", *VECTORS)
# FSL and the Human Connectome Project give a series a folder, in which it and its tables have fixed names.
SERIES, FIXED = "data", {".bval": "bvals", ".bvec": "bvecs"}


def beside(scan: files.Location) -> dict[str, Path]:
    """The scan's tables by their endings: its own, or else the nearest that it inherits in a data set."""
    found = {end: [*bids.inherited(Path(scan), end), files.sibling(scan, end)] for end in ENDINGS}
    own = {end: path for end, paths in found.items() for path in files.existing(paths)}
    return own or {end: path for end, path in _fixed(scan).items() if path.is_file()}


def placed(tables: Mapping[str, bytes], source: files.Location, target: str) -> dict[Path, bytes | None]:
    """What each table beside `target` is to hold, given the `tables` of its `source`; None for no table."""
    wanted = {files.sibling(target, end): tables.get(end) for end in ENDINGS}
    for end, path in _fixed(target).items():
        if table := tables.get(end) or tables.get(f"{end}s"):
            if beside(source).get(end) == _fixed(source).get(end, ""):
                wanted |= {files.sibling(target, end): None, path: table}
            elif path.exists():
                wanted[path] = table
    return wanted


def _fixed(scan: files.Location) -> dict[str, Path]:
    return {end: Path(scan).with_name(name) for end, name in FIXED.items() if files.stem(scan) == SERIES}


def carried(path: Path, source: Grid, target: Grid) -> bytes:
    """The table for a scan resampled from `source` to `target`. Directions keep their place in the world."""
    table = files.held(path)
    if not f".{path.name}".endswith(VECTORS) or target.is_parallel_to(source):
        return table
    with concerning(path):
        rows = _rows(table)
    turn = _axes(target).T @ _axes(source)
    turned = turn @ rows if len(rows) == 3 else rows @ turn.T
    return "".join(" ".join(f"{value:.8g}" for value in row) + "\n" for row in turned.round(8) + 0.0).encode()


def _rows(table: bytes) -> np.ndarray:
    try:
        lines = table.decode("utf-8-sig").replace(",", " ").splitlines()
        rows = np.array([words for line in lines if (words := line.partition("#")[0].split())], float)
    except ValueError as error:
        raise InputError("not a table of numbers, so it cannot be turned with the grid; mend it") from error
    if rows.ndim != 2 or 3 not in rows.shape:
        raise InputError("it has neither three rows nor three columns, so it cannot be turned; mend it")
    return rows


def _axes(grid: Grid) -> np.ndarray:
    """The world directions of FSL's axes: the voxels', with the first reversed if they are right-handed."""
    left, _, right = np.linalg.svd(grid.affine[:3, :3] / grid.voxel)
    axes = left @ right
    return axes * [-np.sign(np.linalg.det(axes)), 1, 1]
