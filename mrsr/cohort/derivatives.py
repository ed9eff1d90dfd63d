"""What BIDS asks of a derivative: a data set's description, and some fields in each sidecar."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mrsr import __version__
from mrsr.image.grid import triple
from mrsr.image.volume import Volume
from mrsr.io import bids, files, sidecar

LARGEST_BRAIN = 2.2e6  # mm³; an adult's head is half as large again
# BIDS has no name for a derivative's gradient tables, and other tools need them named as their scan is.
IGNORED = (b"*.bval", b"*.bvec")


def describe(folder: Path) -> None:
    """Mark `folder` as a BIDS derivative, unless it is already described."""
    if not (folder / bids.DESCRIPTION).exists():
        files.make_folder(folder)
        made = {"DatasetType": "derivative", "GeneratedBy": [{"Name": "mrsr", "Version": __version__}]}
        with files.writing(folder / bids.DESCRIPTION) as stream:
            stream.write(sidecar.encode({"Name": "mrsr", "BIDSVersion": "1.10.0", **made}))


def allow_gradients(folder: Path) -> None:
    """Tell the validator not to judge the names of gradient tables."""
    lines = files.held(path := folder / ".bidsignore").splitlines()
    if missing := [pattern for pattern in IGNORED if pattern not in lines]:
        with files.writing(path) as stream:
            stream.write(b"\n".join([*lines, *missing, b""]))


def required(scan: Volume, result: Volume, stem: str) -> dict[str, Any]:
    """The fields that `result`, made from `scan`, needs under the name `stem`."""
    resolution = {"Resolution": f"{triple(result.grid.voxel)} mm voxels"} if "_res-" in stem else {}
    return {"SkullStripped": _stripped(scan), **resolution}


def intended_for(scans: object, renamed: Mapping[str, str]) -> list[str]:
    """Point a sidecar's `IntendedFor` at the outputs of its scans. Those without one are left out."""
    paths = (str(scan).rpartition("/") for scan in (scans if isinstance(scans, list) else [scans]))
    return [folder + slash + renamed[name] for folder, slash, name in paths if name in renamed]


def _stripped(volume: Volume) -> bool:
    """Whether most is exact zeros, and the rest no larger than a brain."""
    filled = np.count_nonzero(volume.frames[0])
    return bool(2 * filled < volume.frames[0].size and filled * volume.grid.voxel.prod() < LARGEST_BRAIN)
