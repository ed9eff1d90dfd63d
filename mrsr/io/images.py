"""The one reader and the one writer of volumes."""

import io
import logging
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from math import prod
from typing import IO, Any

import nibabel as nib
import numpy as np
from isal import igzip, isal_zlib
from nibabel.freesurfer.mghformat import MGHError
from nibabel.spatialimages import HeaderDataError, SpatialImage
from nibabel.wrapstruct import WrapStructError

from mrsr.image.grid import Grid, triple
from mrsr.image.volume import Volume, filled
from mrsr.io import files, header
from mrsr.io.files import Location
from mrsr.utils.errors import DamagedError, InputError, concerning

log = logging.getLogger(__name__)

MAX_VALUES = 2**32  # in a whole series
MAX_EXTRA_BYTES = 2**26  # of extensions before the voxels, or of a trailer after them
CHUNK = 2**18  # stays in the cache
GZIP_FAULTS: Any = (EOFError, igzip.BadGzipFile, isal_zlib.error)
HEADER_FAULTS = (HeaderDataError, WrapStructError, MGHError, KeyError, ValueError, OverflowError, OSError)


def read(source: Location) -> Volume:
    """Read NIfTI-1, NIfTI-2 or MGH, gzipped or not. The bytes decide which, not the name."""
    with _opened(source) as stream:
        kind, buffer, stored = _read_header(stream)
        size = stored.get_data_offset() + _check(stored) * stored.get_data_dtype().itemsize
        # Reading past the voxels makes gzip verify its checksum.
        _copy(stream, buffer, size + MAX_EXTRA_BYTES)
        if buffer.tell() < size:
            raise DamagedError(f"truncated: the header needs {size:,} bytes and there are {buffer.tell():,}")
        if stream.read(1):
            raise InputError("there is far more data than the header describes; the header is damaged")
        buffer.seek(0)
        with _parsing():
            image = kind.from_stream(buffer)
        return _volume(image, _voxels(image.dataobj, buffer), files.describe(source))


def _voxels(proxy: Any, buffer: io.BytesIO) -> Any:
    """Unscaled voxels are used where they lie, since nibabel would copy them."""
    if (proxy.slope, proxy.inter) != (1, 0) or proxy.offset % proxy.dtype.itemsize:
        return proxy
    return np.frombuffer(buffer.getbuffer(), proxy.dtype, prod(proxy.shape), proxy.offset)


def read_grid(source: Location) -> Grid:
    """Read only a file's grid."""
    with _opened(source) as stream:
        return _grid(_read_header(stream)[2], files.describe(source))


def check_image(image: Any, name: str) -> None:
    if not isinstance(image, SpatialImage):
        raise InputError(f"{name} is a {type(image).__name__}; give a nibabel image, as from nibabel.load")


def grid_of_image(image: Any, name: str) -> Grid:
    """The grid of a caller's nibabel image, whose voxels are not read."""
    check_image(image, name)
    with concerning(name):
        return _grid(_renewed(image, image.dataobj).header, name, image.affine)


def _renewed(image: Any, data: Any) -> Any:
    """A new image has its header brought into line with its affine, which a caller may have changed."""
    with _parsing():
        return type(image)(data, image.affine, image.header)


def _grid(stored: Any, name: str, affine: np.ndarray | None = None) -> Grid:
    with _parsing():
        return header.grid_of(header.as_nifti(stored, affine), name)


def from_image(image: Any, name: str) -> Volume:
    """Return a copy of a caller's nibabel image as a volume; `name` is for notes."""
    check_image(image, name)
    if isinstance(source := getattr(image.dataobj, "file_like", None), str):
        # nibabel stops at the last voxel, so it never sees a wrong checksum.
        with _opened(source) if source.lower().endswith("gz") else nullcontext(io.BytesIO()) as stream:
            while stream.read(CHUNK):
                pass
    with concerning(name):
        _check(image.header)
        with _parsing():
            data = np.array(image.dataobj, np.float32, order="F")
        return _volume(_renewed(image, data), data, name)


def _volume(image: Any, voxels: Any, name: str) -> Volume:
    with _parsing():
        stored = header.as_nifti(image.header, image.affine)
        grid = header.grid_of(stored, name)
        data = np.asarray(voxels, dtype=np.float32)
    frames = data.size // prod(grid.shape)
    data = data.reshape(grid.shape if frames == 1 else (*grid.shape, frames), order="F")
    missing = None
    if not np.isfinite([data.min(), data.max()]).all():
        missing = ~np.isfinite(data)
        log.warning("%s: filled %d voxels that were NaN or infinite", name, missing.sum())
        data = filled(data, missing)
    return Volume(data, grid, stored, header.provenance_of(stored, grid), missing)


def to_image(volume: Volume) -> nib.Nifti1Image:
    """The image that `write` would store."""
    stored = header.for_volume(volume)
    return nib.Nifti1Image(volume.data, stored.get_best_affine(), stored)


def write(volume: Volume, target: Location) -> None:
    """Write NIfTI-1, gzipped if the name ends in .gz."""
    check_target(target)
    zipped = str(target).lower().endswith(".gz")
    with (
        files.writing(target) as raw,
        # With no name and no time in it, equal data gives equal bytes.
        igzip.IGzipFile("", "wb", 1, raw, mtime=0) if zipped else nullcontext(raw) as stream,
    ):
        head = io.BytesIO()
        stored = header.for_volume(volume, extended=raw.seekable())
        stored.write_to(head)
        stream.write(head.getvalue())
        for frame in volume.frames:
            for start in range(0, frame.shape[2], 16):
                stream.write(
                    np.ascontiguousarray(frame[..., start : start + 16].T, stored.get_data_dtype()).data.cast(
                        "B"
                    )
                )


def check_target(target: Location) -> None:
    files.check_writable(target)
    if (
        str(target)
        .lower()
        .endswith((".mgz", ".mgh", ".img", ".hdr", ".nrrd", ".mif", ".mnc", ".bz2", ".zst"))
    ):
        raise InputError(f"{target}: mrsr writes NIfTI; end the name in .nii or .nii.gz")


@contextmanager
def _opened(source: Location) -> Iterator[IO[bytes]]:
    with files.reading(source) as raw:
        try:
            # No image format starts with gzip's first byte, and a pipe may show only one.
            yield igzip.IGzipFile(fileobj=raw, mode="rb") if raw.peek(1)[:1] == b"\x1f" else raw  # type: ignore[attr-defined,misc]
        except GZIP_FAULTS as error:
            raise DamagedError(
                f"the gzip data is truncated or damaged ({error}); copy the file again"
            ) from error


@contextmanager
def _parsing() -> Iterator[None]:
    """Silence nibabel's remarks on headers that it can mend, and report those that it cannot."""
    level = nib.imageglobals.logger.level
    nib.imageglobals.logger.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except HEADER_FAULTS as error:
        raise InputError(f"the header is damaged ({' '.join(str(error).split())})") from error
    finally:
        nib.imageglobals.logger.setLevel(level)


def _copy(stream: IO[bytes], buffer: IO[bytes], limit: int) -> None:
    """Copy in chunks, so that memory follows what the file holds and not what its header claims."""
    while chunk := stream.read(min(CHUNK, limit - buffer.tell())):
        buffer.write(chunk)


def _read_header(stream: IO[bytes]) -> tuple[Any, io.BytesIO, Any]:
    """Return the image's nibabel class, the bytes read so far, and the header without extensions."""
    buffer = io.BytesIO()
    _copy(stream, buffer, 544)
    start = buffer.getvalue()
    if not start:
        raise DamagedError("it is empty")
    kind: Any
    if start[344:347] == b"n+1":
        kind = nib.Nifti1Image
    elif start[4:7] == b"n+2":
        kind = nib.Nifti2Image
    elif start[:4] == struct.pack(">i", 1):
        kind = nib.MGHImage
    else:
        raise InputError("not a single-file NIfTI or MGH image; convert it, for example with dcm2niix")
    with _parsing():
        stored = kind.header_class(start[: kind.header_class.template_dtype.itemsize])
        if not 0 < stored.get_data_offset() <= MAX_EXTRA_BYTES:
            raise ValueError(f"the voxels are said to start at byte {stored.get_data_offset()}")
    return kind, buffer, stored


def _check(stored: Any) -> int:
    """Refuse what is not a scalar image within the limits; return its number of values."""
    with _parsing():
        dtype, shape = stored.get_data_dtype(), tuple(int(n) for n in stored.get_data_shape())
    if dtype.kind == "c":
        raise InputError("the voxels are complex; give the magnitude image")
    if dtype.kind not in "iuf":
        raise InputError("the voxels are RGB or of an unknown type; give a single-channel image")
    if len(shape) < 2 or min(shape) < 1 or prod(shape[4:]) > 1:
        raise InputError(f"the shape is {triple(shape)}; give a 2D slice, a 3D volume or a 4D series")
    if prod(shape) > MAX_VALUES:
        raise InputError(f"a shape of {triple(shape)} is past the limit of {MAX_VALUES:,} values")
    return prod(shape)
