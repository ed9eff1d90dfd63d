"""Between nibabel's headers and mrsr's grids and records."""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import Any

import nibabel as nib
import numpy as np

from mrsr.image.grid import Grid
from mrsr.image.provenance import Provenance
from mrsr.image.volume import Volume
from mrsr.io import checksum, descrip

log = logging.getLogger(__name__)

MILLIMETRES = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns
COMMENT = 6  # the extension code for plain text
AFNI_SPACES = {"ANAT": 2, "TLRC": 3, "MNI": 4}  # NIfTI's codes for them
FORMS = (
    *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
    *("sform_code", "srow_x", "srow_y", "srow_z"),
)
SPACE, TIME = 0o7, 0o70  # the bits of `xyzt_units`
REVERSED_SLICE_CODES = {1: 2, 2: 1, 3: 4, 4: 3, 5: 6, 6: 5}
# NIfTI's intent codes.
STATISTICS = range(2, 25)
LABELS = (1002, 1003)
QUANTITIES = (1001, 1004, 1005, 1006, 1007, 1011)  # estimates, matrices, vectors and ratios


class _Unoriented(nib.Nifti1Header):
    """Made from an Analyze header with no matrix beside it: its forms hold at most SPM's origin."""


def _millimetres(header: Any) -> np.ndarray:
    """The 4x4 map from the header's spatial unit to millimetres."""
    unit = MILLIMETRES.get(int(header["xyzt_units"]) & SPACE, 1.0)
    return np.diag([unit, unit, unit, 1.0])


def as_nifti(header: Any, affine: np.ndarray | None = None, order: Sequence[int] | None = None) -> Any:
    """Return a NIfTI header as it is, and for another format one with the same geometry.

    Most other headers cannot hold a position, so their image's `affine` must be given. `order` is
    that of `axis_order`.
    """
    if isinstance(header, nib.Nifti1Header):
        return header
    affine = header.get_best_affine() if affine is None else affine
    unoriented = isinstance(header, nib.AnalyzeHeader) and np.allclose(affine, header.get_best_affine())
    converted = _Unoriented() if unoriented else nib.Nifti1Header()
    shape, zooms = header.get_data_shape(), header.get_zooms()
    order = order or range(len(shape))
    converted.set_data_shape([shape[axis] for axis in order])
    code = AFNI_SPACES.get(header.get_space(), 1) if isinstance(header, nib.brikhead.AFNIHeader) else 1
    converted.set_sform(affine, code)
    converted.set_qform(affine, code)
    if unoriented and np.allclose(affine, _formless(converted)):
        converted["sform_code"] = converted["qform_code"] = 0
    # A qform cannot hold shear, and is coarse near a half turn.
    if _forms_differ(converted):
        converted["qform_code"] = 0
    converted.set_xyzt_units("mm", "msec" if isinstance(header, nib.MGHImage.header_class) else "sec")
    if len(order) > 3:
        converted["pixdim"][4] = zooms[order[3]]
    return converted


def axis_order(image: Any) -> list[int]:
    """A nibabel image's axes, with those of space first. MINC puts time before them."""
    axes = range(len(image.shape))
    if not isinstance(image.dataobj, nib.minc1.MincImageArrayProxy):
        return list(axes)
    names = image.dataobj.minc_file._dim_names
    return sorted(axes, key=lambda axis: not names[axis].endswith("space"))


def from_image(image: Any) -> Any:
    """A NIfTI header for a nibabel image. It follows the image's affine, which a caller may have changed."""
    if isinstance(image, nib.Nifti1Pair):
        return type(image)(image.dataobj, image.affine, image.header).header
    return as_nifti(image.header, image.affine, axis_order(image))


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


def _forms_differ(header: Any) -> bool:
    qform = _qform(header)
    return qform is not None and not np.allclose(qform, _affine(header), atol=0.01 * header["pixdim"][1])


def _grid(header: Any) -> Grid:
    return Grid(_shape(header), _millimetres(header) @ _affine(header), header)


def grid_of(header: Any, name: str) -> Grid:
    """The header's grid, with a note on any doubt about it."""
    grid = _grid(header)
    if isinstance(header, _Unoriented) or (_qform(header) is None and not header["sform_code"]):
        log.warning("%s: the header has no sform or qform, so left and right are a guess", name)
    elif _forms_differ(header):
        log.warning("%s: the qform and sform differ; using the sform and carrying both", name)
    return grid


def provenance_of(header: Any, crc32: int | None = None) -> Provenance | None:
    """Return mrsr's record, unless another tool has since changed the grid and kept the header.

    Given the checksum of a file's voxels, it says whether another tool has `rewritten` or moved them.
    """
    grid = _grid(header)
    for extension in header.extensions:
        if extension.get_code() == COMMENT:
            with suppress(ValueError, KeyError, TypeError, RecursionError):
                record = json.loads(extension.content.rstrip(b"\0"))["mrsr"]
                if tuple(record["shape"]) == grid.shape and np.allclose(record["voxel"], grid.voxel, 1e-4):
                    now = {"crc32": crc32, "position": _position(grid)}
                    changed = crc32 is not None and any(record.get(key, now[key]) != now[key] for key in now)
                    return replace(Provenance.from_record(record), rewritten=changed)
    brief = descrip.decode(header["descrip"].item(), grid)
    return brief and replace(brief, rewritten=crc32 is not None)


def _position(grid: Grid) -> int:
    """A checksum of the affine, which is all that SPM's coregistration changes."""
    return checksum.crc32([np.rint(1000 * grid.affine).astype("<i8").tobytes()])


def _keeps_intent(volume: Volume, code: int) -> bool:
    """Whether the values still mean what the source's did. Smoothing changes a statistic's distribution."""
    made = volume.provenance
    if code in LABELS:
        return volume.data.dtype.kind in "iu"
    if made and (made.residual or made.noise_map or made.method):
        return False
    return code in QUANTITIES or (code in STATISTICS and (made is None or made.command == "infer"))


def _copy_forms(header: Any, reference: Any) -> None:
    """Bit for bit: ITK takes a difference in the last digit for another space."""
    for field in FORMS:
        header[field] = reference[field]
    header["pixdim"][:4] = reference["pixdim"][:4]
    header["xyzt_units"] = header["xyzt_units"] & TIME | reference["xyzt_units"] & SPACE
    if _qform(reference) is None:
        header["qform_code"] = 0
    if reference["sform_code"]:
        header.set_sform(_affine(reference), int(reference["sform_code"]))


def _move_forms(header: Any, source: Any, grid: Grid) -> None:
    """Give each of the source's forms, with its code, to a new grid."""
    affine = np.linalg.solve(_millimetres(header), grid.affine)
    qform = None if source is None else _qform(source)
    if qform is None:
        header.set_qform(affine, 0)
    else:
        header.set_qform(qform @ np.linalg.solve(_affine(source), affine), int(source["qform_code"]))
    header.set_sform(affine, 2 if source is None else int(source["sform_code"]))
    # A source without an sform gets one only if nothing else can hold the grid.
    if not grid.matches(_grid(header)):
        header["sform_code"] = header["qform_code"] or 2


def _copy_slices(header: Any, source: Any, grid: Grid) -> None:
    """Keep the encoding axes that the grid still has, and the slices' timing if it has them all."""
    planes = {axis: grid.planes_across(_grid(source), axis) for axis in range(3)}
    axes = source.get_dim_info()
    header.set_dim_info(*(found[0] if (found := planes.get(axis)) else None for axis in axes))
    if not (found := planes[2 if axes[2] is None else axes[2]]):
        return
    slices, last = found[1], found[1].length - 1
    if slices.is_selection and slices.count == slices.length:
        code, start, end = (int(source[field]) for field in ("slice_code", "slice_start", "slice_end"))
        if slices.step < 0 and code in REVERSED_SLICE_CODES and 0 <= start <= (end or last) <= last:
            code, start, end = REVERSED_SLICE_CODES[code], last - (end or last), last - start
        header["slice_code"], header["slice_start"], header["slice_end"] = code, start, end
        header["slice_duration"] = source["slice_duration"]


def for_volume(volume: Volume, extended: bool = True) -> nib.Nifti1Header:
    """Return a NIfTI-1 header with what still holds of the source's, and none of its text.

    Integers are stored in their own type, and all else as float32.
    """
    header, source, grid = nib.Nifti1Header(), volume.header, volume.grid
    header.set_data_dtype(volume.data.dtype if volume.data.dtype.kind in "iu" else np.float32)
    on_fifth_axis = source is not None and volume.data.ndim == 4 and prod(source.get_data_shape()[4:]) > 1
    header.set_data_shape((*grid.shape, 1, volume.data.shape[3]) if on_fifth_axis else volume.data.shape)
    if source is None:
        header.set_xyzt_units("mm")
    else:
        header["xyzt_units"], header["toffset"] = source["xyzt_units"], source["toffset"]
        header["pixdim"][4] = source["pixdim"][4]
        _copy_slices(header, source, volume.grid_in_source)
        if _keeps_intent(volume, int(source["intent_code"])):
            for field in ("intent_code", "intent_p1", "intent_p2", "intent_p3"):
                header[field] = source[field]
    if grid.header is not None and grid.matches(_grid(grid.header)):
        _copy_forms(header, grid.header)
    else:
        _move_forms(header, source, grid)

    if volume.provenance:
        record = volume.provenance.to_record() | {"shape": grid.shape, "voxel": grid.voxel.tolist()}
        header["descrip"] = descrip.encode(volume.provenance, grid)
        if extended:
            record["crc32"] = checksum.crc32(checksum.stored(volume, header.get_data_dtype()))
            record["position"] = _position(_grid(header))
            text = json.dumps({"mrsr": record}).encode()
            header.extensions.append(nib.nifti1.Nifti1Extension(COMMENT, text))
    return header
