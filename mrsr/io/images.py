"""The one reader and the one writer of volumes."""

import io
import logging
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from math import prod
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import isal_zlib
from nibabel.spatialimages import SpatialImage

from mrsr.image.grid import Grid, triple
from mrsr.image.provenance import Provenance
from mrsr.image.volume import Volume, filled
from mrsr.io import checksum, files, formats, header
from mrsr.io.files import Location
from mrsr.io.formats import parsing
from mrsr.utils.errors import DamagedError, InputError, concerning
from mrsr.utils.resources import Budget

log = logging.getLogger(__name__)

MAX_VALUES = 2**32  # in a whole series
# At ISA-L's levels 1 and 2, one file in some thousands has bytes that depend on an address in memory.
GZIP_LEVEL = 3
UNWRITTEN = (*files.NAMED, *files.VOXELS, ".mgz", ".mgh", ".nrrd", ".mif", ".bz2", ".zst")


def read(source: Location, max_memory: int | None = None) -> Volume:
    """Read any volume that nibabel reads. NIfTI and MGH are known by their bytes, whatever their names.

    A scan that `max_memory` bytes, or the job's, cannot hold is refused from its header.
    """
    name = files.describe(source)
    if path := formats.by_name(source):
        return from_image(_loaded(path, name, max_memory), name, max_memory)
    with formats.opened(source) as stream:
        kind, buffer, stored = formats.read_header(stream)
        size = _size(stored)
        _reserve(stored, max_memory, in_place=_is_unscaled(stored))
        # Reading past the voxels makes gzip verify its checksum.
        formats.copy(stream, buffer, size + formats.MAX_EXTRA_BYTES)
        _check_length(buffer.tell(), size)
        if stream.read(1):
            raise InputError("there is far more data than the header describes; the header is damaged")
        crc32 = checksum.crc32([buffer.getbuffer()[stored.get_data_offset() :]])
        buffer.seek(0)
        with parsing():
            image = kind.from_stream(buffer)
        voxels = proxy = image.dataobj
        if _is_unscaled(stored):
            # They are used where they lie, since nibabel would copy them.
            voxels = np.frombuffer(buffer.getbuffer(), proxy.dtype, prod(proxy.shape), proxy.offset)
        with parsing():
            return _volume(
                header.as_nifti(image.header, image.affine), np.asarray(voxels, np.float32), name, crc32
            )


def read_grid(source: Location, max_memory: int | None = None) -> Grid:
    """Read only a file's grid."""
    name = files.describe(source)
    if path := formats.by_name(source):
        return grid_of_image(_loaded(path, name, max_memory), name)
    with formats.opened(source) as stream:
        stored = formats.read_header(stream)[2]
        if files.is_stream(source):
            # Its writer would be killed, and fail the pipeline.
            deque(formats.chunks(stream), 0)
        with parsing():
            return header.grid_of(header.as_nifti(stored), name)


def read_provenance(path: Location, verify: bool = False) -> Provenance | None:
    """Read only mrsr's record in a file. `verify` refuses one that is not whole, and finds one rewritten."""
    with formats.opened(path) as stream:
        kind, buffer, stored = formats.read_header(stream)
        formats.copy(stream, buffer, stored.get_data_offset())
        crc32 = None
        if verify:
            crc32 = checksum.crc32(
                chain([buffer.getvalue()[stored.get_data_offset() :]], formats.chunks(stream))
            )
            _check_length(stream.tell(), _size(stored))
        buffer.seek(0)
        with parsing():
            return header.provenance_of(header.as_nifti(kind.header_class.from_fileobj(buffer)), crc32)


def _loaded(path: Path, name: str, max_memory: int | None) -> Any:
    # nibabel reads all of a MINC 1 file on opening it.
    size = formats.length(path) if ".mnc" in path.name.lower() else 0
    with concerning(name):
        Budget(max_memory).reserve(size // 4)
        return formats.load(path)


def check_image(image: Any, name: str) -> None:
    if not isinstance(image, SpatialImage):
        raise InputError(f"{name} is a {type(image).__name__}; give a nibabel image, as from nibabel.load")


def grid_of_image(image: Any, name: str) -> Grid:
    """The grid of a nibabel image, whose voxels are not read."""
    check_image(image, name)
    with concerning(name), parsing():
        return header.grid_of(header.from_image(image), name)


def from_image(image: Any, name: str, max_memory: int | None = None) -> Volume:
    """Return a copy of a nibabel image as a volume; `name` is for notes."""
    check_image(image, name)
    with concerning(name):
        _check(image.header)
        _check_type(np.dtype(getattr(image.dataobj, "dtype", float)))  # the header may be another array's
        _reserve(image.header, max_memory, in_place=not nib.is_proxy(image.dataobj))
    if isinstance(source := getattr(image.dataobj, "file_like", None), str):
        # nibabel stops at the last voxel, so it never sees a wrong checksum.
        formats.length(source)
    with concerning(name), parsing("the image"):
        data = np.transpose(np.array(image.dataobj, np.float32, order="F"), header.axis_order(image))
        return _volume(header.from_image(image), data, name)


def _volume(stored: Any, data: np.ndarray, name: str, crc32: int | None = None) -> Volume:
    grid = header.grid_of(stored, name)
    frames = data.size // prod(grid.shape)
    data = data.reshape(grid.shape if frames == 1 else (*grid.shape, frames), order="F")
    missing = None
    if not np.isfinite([data.min(), data.max()]).all():
        missing = ~np.isfinite(data)
        log.warning("%s: filled %d voxels that were NaN or infinite", name, missing.sum())
        data = filled(data, missing)
    return Volume(data, grid, stored, header.provenance_of(stored, crc32), missing)


def _check(stored: Any) -> int:
    """Refuse what is not a scalar image within the limits; return its number of values."""
    with parsing():
        dtype, shape = stored.get_data_dtype(), tuple(int(n) for n in stored.get_data_shape())
    _check_type(dtype)
    if len(shape) < 2 or min(shape) < 1 or prod(shape[3:]) > max(shape[3:5], default=1):
        raise InputError(f"the shape is {triple(shape)}; give a 2D slice, a 3D volume or a 4D series")
    if prod(shape) > MAX_VALUES:
        raise InputError(f"a shape of {triple(shape)} is past the limit of {MAX_VALUES:,} values")
    return prod(shape)


def _check_type(dtype: np.dtype) -> None:
    if dtype.kind == "c":
        raise InputError("the voxels are complex; give the magnitude image")
    if dtype.kind not in "biuf":
        raise InputError("the voxels are RGB or of an unknown type; give a single-channel image")


def _size(stored: Any) -> int:
    """The bytes of a streamed file, up to its last voxel."""
    return stored.get_data_offset() + _check(stored) * stored.get_data_dtype().itemsize


def _check_length(found: int, needed: int) -> None:
    if found < needed:
        raise DamagedError(f"truncated: the header needs {needed:,} bytes and there are {found:,}")


def _is_unscaled(stored: Any) -> bool:
    with parsing():
        aligned = stored.get_data_offset() % stored.get_data_dtype().itemsize == 0
        return aligned and stored.get_slope_inter() in ((None, None), (1, 0))


def _reserve(stored: Any, max_memory: int | None, in_place: bool) -> None:
    """Refuse voxels that cannot be read within the limit. nibabel scales a copy of them, in float64."""
    dtype = stored.get_data_dtype()
    further = 4 * (dtype != np.float32) if in_place else 12
    Budget(max_memory).reserve(_check(stored) * (dtype.itemsize + further) // 4)


def to_image(volume: Volume) -> nib.Nifti1Image:
    """The image that `write` would store."""
    stored = header.for_volume(volume)
    return nib.Nifti1Image(volume.data.reshape(stored.get_data_shape()), stored.get_best_affine(), stored)


def write(volume: Volume, target: Location) -> None:
    """Write NIfTI-1, gzipped if the name ends in .gz."""
    with staged(volume, target):
        pass


@contextmanager
def staged(volume: Volume, target: Location) -> Iterator[None]:
    """Write as `write` does, but give the file its name only if the block succeeds."""
    check_target(target)
    zipped = str(target).lower().endswith(".gz")
    with files.writing(target) as raw:
        stored, head = header.for_volume(volume, extended=raw.seekable()), io.BytesIO()
        stored.write_to(head)
        parts = chain([head.getbuffer()], checksum.stored(volume, stored.get_data_dtype()))
        raw.writelines(_gzipped(parts) if zipped else parts)
        raw.flush()
        yield


def _gzipped(parts: Iterable[memoryview]) -> Iterator[bytes]:
    """With no name and no time in it, so that equal data gives equal bytes."""
    compressor = isal_zlib.compressobj(GZIP_LEVEL, wbits=16 + isal_zlib.MAX_WBITS)
    yield from map(compressor.compress, parts)
    yield compressor.flush()


def check_target(target: Location) -> None:
    files.check_writable(target)
    if str(target).lower().endswith(UNWRITTEN):
        raise InputError(f"{target}: mrsr writes NIfTI; end the name in .nii or .nii.gz")
