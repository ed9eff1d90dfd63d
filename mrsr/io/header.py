"""Between nibabel's headers and mrsr's grids and records."""

import json
import logging
from contextlib import suppress
from typing import Any

import nibabel as nib
import numpy as np

from mrsr.image.grid import Grid
from mrsr.image.provenance import Provenance
from mrsr.image.volume import Volume
from mrsr.io import descrip

log = logging.getLogger(__name__)

MILLIMETRES = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns
COMMENT = 6  # the extension code for plain text
# NIfTI's intent codes.
STATISTICS = range(2, 25)
LABELS = (1002, 1003)
QUANTITIES = (1001, 1004, 1005, 1006, 1007, 1011)  # estimates, matrices, vectors and ratios


def _millimetres(header: Any) -> np.ndarray:
    """The 4x4 map from the header's spatial unit to millimetres."""
    unit = MILLIMETRES.get(int(header["xyzt_units"]) & 7, 1.0)
    return np.diag([unit, unit, unit, 1.0])


def as_nifti(header: Any, affine: np.ndarray | None = None) -> Any:
    """Return a NIfTI header as it is, and for another format one with the same geometry.

    An Analyze header cannot hold a position, so its image's `affine` must be given.
    """
    if isinstance(header, nib.Nifti1Header):
        return header
    converted, affine = nib.Nifti1Header(), header.get_best_affine() if affine is None else affine
    converted.set_data_shape(header.get_data_shape())
    converted.set_sform(affine, 1)
    converted.set_qform(affine, 1)
    converted.set_xyzt_units("mm", "msec")
    if len(header.get_zooms()) > 3:
        converted["pixdim"][4] = header.get_zooms()[3]
    return converted


def _qform(header: Any) -> np.ndarray | None:
    with suppress(ValueError, nib.spatialimages.HeaderDataError):
        qform = header.get_qform(coded=True)[0]
        if qform is not None and np.isfinite(qform).all():
            return qform
    return None


def _shape(header: Any) -> tuple[int, ...]:
    """The three spatial sides; a 2D image is one slice."""
    return (*header.get_data_shape(), 1, 1)[:3]


def _formless(header: Any) -> np.ndarray:
    """Where Analyze, and so nibabel, puts a volume that has no form: centred, with x reversed."""
    return nib.volumeutils.shape_zoom_affine(_shape(header), np.abs(header["pixdim"][1:4]), x_flip=True)


def _affine(header: Any) -> np.ndarray:
    """The sform, else the qform, else the voxel sizes alone; in the header's unit."""
    qform = _qform(header)
    # Some tools set the sform's code and leave it blank.
    if header["sform_code"] and (qform is None or header.get_sform()[:3].any()):
        return header.get_sform()
    return _formless(header) if qform is None else qform


def grid_of(header: Any, name: str) -> Grid:
    grid = Grid(_shape(header), _millimetres(header) @ _affine(header))
    qform = _qform(header)
    if qform is None and not header["sform_code"]:
        log.warning("%s: the header has no sform or qform; using its voxel sizes alone", name)
    elif qform is not None and not np.allclose(qform, _affine(header), atol=0.01 * header["pixdim"][1]):
        log.warning("%s: the qform and sform differ; using the sform and carrying both", name)
    return grid


def provenance_of(header: Any, grid: Grid) -> Provenance | None:
    """Return mrsr's record, unless another tool has since changed the grid and kept the header."""
    for extension in header.extensions:
        if extension.get_code() == COMMENT:
            with suppress(ValueError, KeyError, TypeError, RecursionError):
                record = json.loads(extension.content.rstrip(b"\0"))["mrsr"]
                if tuple(record["shape"]) == grid.shape and np.allclose(record["voxel"], grid.voxel, 1e-4):
                    return Provenance.from_record(record)
    return descrip.decode(header["descrip"].item(), grid)


def _keeps_intent(volume: Volume, code: int) -> bool:
    """Whether the values still mean what the source's did. Smoothing changes a statistic's distribution."""
    made = volume.provenance
    if code in LABELS:
        return volume.data.dtype.kind in "iu"
    if made and (made.residual or made.method):
        return False
    return code in QUANTITIES or (code in STATISTICS and (made is None or made.command == "infer"))


def for_volume(volume: Volume, extended: bool = True) -> nib.Nifti1Header:
    """Return a NIfTI-1 header with the source's forms, codes and units, and none of its text.

    Integers are stored in their own type, and all else as float32.
    """
    header, source, grid = nib.Nifti1Header(), volume.header, volume.grid
    header.set_data_dtype(volume.data.dtype if volume.data.dtype.kind in "iu" else np.float32)
    header.set_data_shape(volume.data.shape)
    if source is None:
        header.set_xyzt_units("mm")
    else:
        header["xyzt_units"], header["toffset"] = source["xyzt_units"], source["toffset"]
        header["pixdim"][4] = source["pixdim"][4]
        if _keeps_intent(volume, int(source["intent_code"])):
            for field in ("intent_code", "intent_p1", "intent_p2", "intent_p3"):
                header[field] = source[field]

    affine = np.linalg.solve(_millimetres(header), grid.affine)
    qform = None if source is None else _qform(source)
    if qform is None:
        header.set_qform(affine, 0)
    else:
        header.set_qform(qform @ np.linalg.solve(_affine(source), affine), int(source["qform_code"]))
    header.set_sform(affine, 2 if source is None else int(source["sform_code"]))
    # A source without an sform gets one only if nothing else can hold the grid.
    if not grid.matches(Grid(grid.shape, _millimetres(header) @ _affine(header))):
        header["sform_code"] = header["qform_code"] or 2

    if volume.provenance:
        record = volume.provenance.to_record() | {"shape": grid.shape, "voxel": grid.voxel.tolist()}
        header["descrip"] = descrip.encode(volume.provenance, grid)
        if extended:
            text = json.dumps({"mrsr": record}).encode()
            header.extensions.append(nib.nifti1.Nifti1Extension(COMMENT, text))
    return header
