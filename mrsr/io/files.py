"""Bytes from files or standard input, and to files or standard output; and the names of scans' files."""

import hashlib
import os
import secrets
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from unicodedata import normalize

from mrsr.utils.errors import InputError, concerning

PIPE = "-"
DESCRIPTORS = ("/dev", "/dev/fd", "/proc/self/fd")
Location = str | Path


def describe(source: Location) -> str:
    return "standard input" if source == PIPE else str(source)


def legible(text: str) -> str:
    """Spell out any byte of a file's name that is not UTF-8, which can be neither stored nor drawn."""
    return text.encode(errors="backslashreplace").decode()


def identity(path: Location) -> str:
    """Equal for two names of one file. Some file systems ignore case, and how an accent is spelt."""
    return PIPE if path == PIPE else normalize("NFC", os.path.realpath(path)).casefold()


@contextmanager
def reading(source: Location) -> Iterator[IO[bytes]]:
    """Open `source`; errors raised inside name it."""
    with concerning(describe(source)):
        if source != PIPE:
            with Path(source).open("rb") as stream:
                yield stream
        elif sys.stdin is None:
            raise InputError("it is closed; pipe data in or name a file")
        elif sys.stdin.isatty():
            raise InputError("it is a terminal; pipe data in or name a file")
        else:
            yield sys.stdin.buffer


def make_folder(folder: Path) -> None:
    with concerning(folder):
        folder.mkdir(parents=True, exist_ok=True)


def _standard_output() -> IO[bytes]:
    if sys.stdout is None:
        raise InputError("standard output is closed; redirect it to a file or a pipe")
    return sys.stdout.buffer


def check_writable(target: Location) -> None:
    """Refuse a target that cannot take binary data, before any work is spent on it."""
    if target == PIPE:
        if _standard_output().isatty():
            raise InputError("standard output is a terminal; pipe it on or name a file")
        return
    path = Path(target)
    if path.is_dir():
        raise InputError(f"{target}: this is a folder; name a file")
    if not path.parent.is_dir():
        raise InputError(f"{target}: the folder {path.parent} does not exist")
    if not is_stream(target):
        check_permitted(path.parent)


def check_permitted(folder: Path) -> None:
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder}: you may not write in this folder; choose another")


@contextmanager
def writing(target: Location, binary: bool = True) -> Iterator[IO[bytes]]:
    """Open `target` so that a file appears whole or not at all, and an older one survives a failure."""
    if binary or target != PIPE:
        check_writable(target)
    if target == PIPE:
        stream = _standard_output()
        with concerning("standard output"):
            yield stream
            stream.flush()
        return
    with (
        concerning(target),
        Path(target).open("wb") if is_stream(target) else _replacing(Path(target)) as stream,
    ):
        yield stream


def is_stream(target: Location) -> bool:
    """Whether it is a pipe, a device or an open descriptor, which a rename would replace."""
    path = Path(target)
    return target == PIPE or str(path.parent) in DESCRIPTORS or (path.exists() and not path.is_file())


def is_same(first: Location, second: Location) -> bool:
    """Whether both name one file that exists."""
    paths = Path(first), Path(second)
    return PIPE not in (first, second) and all(map(Path.exists, paths)) and Path.samefile(*paths)


def existing(paths: Iterable[Path]) -> list[Path]:
    """Those that are files. Unlike `Path.is_file`, it passes over a name too long to be one."""
    return list(filter(os.path.isfile, paths))


def held(path: Path) -> bytes:
    """The file's bytes, if it exists."""
    if not path.is_file():
        return b""
    with reading(path) as stream:
        return stream.read()


@contextmanager
def removing(path: Path) -> Iterator[None]:
    """Remove a file, if there is one, once the block has succeeded."""
    yield
    with concerning(path):
        path.unlink(missing_ok=True)


def remove_partial(targets: Sequence[Path]) -> None:
    """Remove what a killed run left of these files. Those of other runs in the same folders stay."""
    marks = {(target.parent, _mark(target)) for target in targets}
    for folder in {target.parent for target in targets}:
        with suppress(OSError):
            for partial in folder.glob(".*.partial"):
                if (folder, partial.name.rsplit(".", 2)[0]) in marks:
                    partial.unlink()


def _mark(path: Path) -> str:
    """How a file's temporary name begins. It is short, whatever the file's own."""
    return f".mrsr-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}"


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    partial = path.with_name(f"{_mark(path)}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as stream:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


STREAMED = (".nii.gz", ".nii", ".mgz", ".mgh")
# The file of voxels in a pair, and that of its header.
PAIRS = {".img": ".hdr", ".brik": ".head", ".rec": ".par"}
COMPRESSED = ("", ".gz", ".bz2", ".zst")
VOXELS = tuple(suffix + end for suffix in PAIRS for end in COMPRESSED)
# Formats that nibabel must open by name.
NAMED = (".nii.bz2", ".nii.zst", *(s + end for s in (".mnc", *PAIRS.values()) for end in COMPRESSED))
SUFFIXES = STREAMED + NAMED + VOXELS
NONE_FOUND = (
    "no scans found; their names must end in .nii, .nii.gz, .mgz, .mgh, .hdr, .mnc, .HEAD or .PAR; "
    "convert DICOM with dcm2niix"
)


def suffix(path: Location) -> str:
    """A file's image suffix in lower case, or nothing."""
    return next((s for s in SUFFIXES if Path(path).name.lower().endswith(s)), "")


def stem(path: Location) -> str:
    """A file's name without its image suffix."""
    return Path(path).name[: -len(suffix(path)) or None]


def header_of(path: Location) -> Path:
    """The header's file, for the voxels of a pair that has one; for any other path, itself."""
    headers = [header for voxels, header in PAIRS.items() if suffix(path).startswith(voxels)]
    return next(iter(_siblings(path, headers)), Path(path))


def voxels_of(path: Location) -> list[Path]:
    """The files of voxels that lie beside a pair's header."""
    paired = [voxels for voxels, header in PAIRS.items() if suffix(path).startswith(header)]
    return _siblings(path, paired)


def _siblings(path: Location, suffixes: Sequence[str]) -> list[Path]:
    endings = (case + end for s in suffixes for case in (s, s.upper()) for end in COMPRESSED)
    return existing(sibling(path, ending) for ending in endings)


def sibling(path: Location, ending: str) -> Path:
    """The file of the same name with another ending, such as a sidecar."""
    return Path(path).parent / (stem(path) + ending)
