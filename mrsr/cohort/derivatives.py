"""What goes beside the outputs of a folder: sidecars, gradient tables and a data set's description."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from mrsr import __version__
from mrsr.image.grid import triple
from mrsr.image.volume import Volume
from mrsr.io import bids, files, sidecar
from mrsr.utils.errors import InputError

# Only these are carried over, so that no name, date or place is.
PHYSICS = (
    "MagneticFieldStrength",
    "RepetitionTime",
    "RepetitionTimeExcitation",
    "RepetitionTimePreparation",
    "VolumeTiming",
    "EchoTime",
    "InversionTime",
    "FlipAngle",
    "TaskName",
    "SkullStripped",
)
# These hold only while the axes are the source's, and these while its voxels are.
OF_AXES = ("PhaseEncodingDirection", "TotalReadoutTime")
OF_GRID = (
    "MRAcquisitionType",
    "SliceThickness",
    "SpacingBetweenSlices",
    "SliceTiming",
    "SliceEncodingDirection",
)
LARGEST_BRAIN = 2.2e6  # mm³; an adult's head is half as large again


def describe(folder: Path) -> None:
    """Mark `folder` as a BIDS derivative, unless it is already described."""
    if not (folder / bids.DESCRIPTION).exists():
        files.make_folder(folder)
        made = {"DatasetType": "derivative", "GeneratedBy": [{"Name": "mrsr", "Version": __version__}]}
        _write({"Name": "mrsr", "BIDSVersion": "1.10.0", **made}, folder / bids.DESCRIPTION)


def foreign(path: files.Location) -> InputError:
    return InputError(f"{path}: it is a file that mrsr did not make; move it, or choose another --out-dir")


def accompany(source: str, scan: Volume, result: Volume, target: str) -> None:
    """Write what belongs beside `result`, which was made from the `scan` at `source`."""
    grid = scan.grid
    same_axes, found = result.grid.is_parallel_to(grid), sidecar.fields(source)
    kept = PHYSICS + OF_AXES * same_axes + OF_GRID * result.grid.matches(grid)
    if found or bids.is_name(files.stem(target)):
        fields: dict[str, Any] = {"SkullStripped": _stripped(scan)}
        fields |= {key: found[key] for key in kept if key in found}
        if "_res-" in Path(target).name:
            fields["Resolution"] = f"{triple(result.grid.voxel)} mm voxels"
        path = files.sibling(target, ".json")
        if (earlier := _held(path)) and b'"mrsr"' not in earlier:
            raise foreign(path)
        _write(fields | {"mrsr": result.provenance and result.provenance.to_record()}, path)
    for ending in (".bval", ".bvec") * same_axes:
        if table := _held(files.sibling(source, ending)):
            path = files.sibling(target, ending)
            if _held(path) not in (b"", table) and not Path(target).exists():
                raise foreign(path)
            with files.writing(path) as stream:
                stream.write(table)


def _held(path: Path) -> bytes:
    """The file's bytes, if it exists."""
    if not path.is_file():
        return b""
    with files.reading(path) as stream:
        return stream.read()


def _stripped(volume: Volume) -> bool:
    """Whether most is exact zeros, and the rest no larger than a brain."""
    filled = np.count_nonzero(volume.frames[0])
    return bool(2 * filled < volume.frames[0].size and filled * volume.grid.voxel.prod() < LARGEST_BRAIN)


def _write(fields: dict[str, Any], path: Path) -> None:
    with files.writing(path) as stream:
        stream.write(json.dumps(fields, indent=2).encode() + b"\n")
