"""Opening an image's files: as a stream where they allow it, and by nibabel's own loader otherwise."""

import io
import logging
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import nibabel as nib
from isal import igzip, isal_zlib

from mrsr.io import files
from mrsr.io.files import Location
from mrsr.utils.errors import DamagedError, InputError, concerning

MAX_EXTRA_BYTES = 2**26  # of extensions before the voxels, or of a trailer after them
CHUNK = 2**18  # stays in the cache
START = 544  # bytes that hold any streamed header
PARSING = threading.RLock()
GZIP_FAULTS: Any = (EOFError, igzip.BadGzipFile, isal_zlib.error)


@contextmanager
def opened(source: Location) -> Iterator[IO[bytes]]:
    """A file's bytes, decompressed if they are gzip's. Errors raised inside name it."""
    if source != files.PIPE and Path(source).is_dir():
        raise InputError(f"{source}: this is a folder; name a scan, or convert DICOM with dcm2niix first")
    with files.reading(source) as raw:
        try:
            # No image format starts with gzip's first byte, and a pipe may show only one.
            yield igzip.IGzipFile(fileobj=raw, mode="rb") if raw.peek(1)[:1] == b"\x1f" else raw  # type: ignore[attr-defined,misc]
        except GZIP_FAULTS as error:
            raise DamagedError(
                f"the gzip data is truncated or damaged ({error}); copy the file again"
            ) from error


@contextmanager
def parsing(part: str = "the header") -> Iterator[None]:
    """Silence nibabel's remarks on files that it can mend, and report those that it cannot."""
    try:
        # Both settings are the whole process's, so two threads would each put back the other's.
        with PARSING, warnings.catch_warnings(action="ignore"), _silenced(nib.imageglobals.logger):
            yield
    except InputError, MemoryError:
        raise
    # Each format's parser has errors of its own, and lets those of its libraries through.
    except Exception as error:
        raise InputError(f"{part} is damaged ({' '.join(str(error).split())})") from error


@contextmanager
def _silenced(logger: logging.Logger) -> Iterator[None]:
    before, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = before


def copy(stream: IO[bytes], buffer: IO[bytes], limit: int) -> None:
    """Copy in chunks, so that memory follows what the file holds and not what its header claims."""
    while chunk := stream.read(max(0, min(CHUNK, limit - buffer.tell()))):
        buffer.write(chunk)


def chunks(stream: IO[bytes]) -> Iterator[bytes]:
    """The bytes left. Reading to the end makes gzip verify its checksum."""
    return iter(lambda: stream.read(CHUNK), b"")


def length(path: Location) -> int:
    """A file's size once decompressed, if it is gzip's by name. Refuse a wrong checksum."""
    if not str(path).lower().endswith("gz"):
        with concerning(path):
            return Path(path).stat().st_size
    with opened(path) as stream:
        return sum(map(len, chunks(stream)))


def _streamed_class(start: bytes) -> Any:
    if start[344:347] == b"n+1":
        return nib.Nifti1Image
    if start[4:7] == b"n+2":
        return nib.Nifti2Image
    return nib.MGHImage if start[:4] == struct.pack(">i", 1) else None


def read_header(stream: IO[bytes]) -> tuple[Any, io.BytesIO, Any]:
    """Return a NIfTI or MGH image's class, the bytes read so far, and the header without extensions."""
    buffer = io.BytesIO()
    copy(stream, buffer, START)
    start = buffer.getvalue()
    if not start:
        raise DamagedError("it is empty")
    if start[128:132] == b"DICM":
        raise InputError("it is DICOM; convert its folder to NIfTI with dcm2niix")
    if not (kind := _streamed_class(start)):
        raise InputError(
            "not a NIfTI or MGH image, nor named as an Analyze, MINC, AFNI or PAR/REC one; "
            "convert it, for example with dcm2niix"
        )
    with parsing():
        stored = kind.header_class(start[: kind.header_class.template_dtype.itemsize])
        if not 0 < stored.get_data_offset() <= MAX_EXTRA_BYTES:
            raise ValueError(f"the voxels are said to start at byte {stored.get_data_offset()}")
    return kind, buffer, stored


def by_name(source: Location) -> Path | None:
    """The path to give `load`, for a format that cannot be streamed. A link may hide the file's name."""
    if source == files.PIPE or not Path(source).is_file():
        return None
    for path in (Path(source), Path(source).resolve()):
        # Voxels without a header can start with any bytes.
        if (header := files.header_of(path)) != path:
            return header
        if path.name.lower().endswith(files.NAMED + files.VOXELS):
            with opened(source) as stream:
                return None if _streamed_class(stream.read(START)) else path
    return None


def load(path: Path) -> Any:
    """Return nibabel's image. Its voxels are not read yet, unless they are MINC 1's."""
    if path.name.lower().endswith(files.VOXELS):
        raise InputError("its header file is missing; put the .hdr, .HEAD or .PAR file beside it")
    with parsing():
        image: Any = nib.load(path, mmap=False)
    for holder in image.file_map.get("image"), image.file_map.get("header"):
        if holder and not Path(holder.filename).is_file():
            raise InputError(f"{holder.filename} is missing; put it beside this file")
    return image
