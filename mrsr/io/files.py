"""Bytes from files or standard input, and to files or standard output; and the names of scans' files."""

import hashlib
import os
import secrets
import sys
from collections.abc import Iterator, Sequence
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
        elif sys.stdin.isatty():
            raise InputError("it is a terminal; pipe data in or name a file")
        else:
            yield sys.stdin.buffer


def make_folder(folder: Path) -> None:
    with concerning(folder):
        folder.mkdir(parents=True, exist_ok=True)


def check_writable(target: Location) -> None:
    """Refuse a target that cannot take binary data, before any work is spent on it."""
    if target == PIPE:
        if sys.stdout.isatty():
            raise InputError("standard output is a terminal; pipe it on or name a file")
        return
    path = Path(target)
    if path.is_dir():
        raise InputError(f"{target}: this is a folder; name a file")
    if not path.parent.is_dir():
        raise InputError(f"{target}: the folder {path.parent} does not exist")


@contextmanager
def writing(target: Location, binary: bool = True) -> Iterator[IO[bytes]]:
    """Open `target` so that a file appears whole or not at all, and an older one survives a failure."""
    if binary or target != PIPE:
        check_writable(target)
    with concerning("standard output" if target == PIPE else target):
        if target == PIPE:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif _is_stream(Path(target)):
            with Path(target).open("wb") as stream:
                yield stream
        else:
            with _replacing(Path(target)) as stream:
                yield stream


def _is_stream(path: Path) -> bool:
    """Whether it is a device, a named pipe or an open descriptor, which a rename would replace."""
    return str(path.parent) in DESCRIPTORS or (path.exists() and not path.is_file())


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


SUFFIXES = (".nii.gz", ".nii", ".mgz", ".mgh")


def stem(path: Location) -> str:
    """A file's name without its image suffix."""
    name = Path(path).name
    return next((name[: -len(s)] for s in SUFFIXES if name.lower().endswith(s)), name)


def sibling(path: Location, ending: str) -> Path:
    """The file of the same name with another ending, such as a sidecar."""
    return Path(path).parent / (stem(path) + ending)
