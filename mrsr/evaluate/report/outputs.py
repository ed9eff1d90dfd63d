"""Which of a folder's images are restored scans, from their headers alone."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mrsr.cohort import folders
from mrsr.image.provenance import Provenance
from mrsr.io import files, images
from mrsr.utils.errors import InputError

COMMANDS = ("infer", "fuse", "denoise")


@dataclass(frozen=True)
class Found:
    """An image in a folder. `name` is relative to that."""

    name: Path
    path: Path
    record: Provenance | None = None
    in_header: bool = False  # the record is the header's, and not only the sidecar's
    unreadable: bool = False

    @classmethod
    def read(cls, folder: Path, name: Path) -> Found:
        path, record, unreadable = folder / name, None, False
        if files.suffix(path) not in files.STREAMED:
            return cls(name, path)
        try:
            if record := images.read_provenance(path):
                return cls(name, path, record, in_header=True)
        except InputError:
            unreadable = True
        with suppress(InputError, ValueError, KeyError, TypeError, RecursionError):
            record = Provenance.from_record(json.loads(files.held(files.sibling(path, ".json")))["mrsr"])
        return cls(name, path, record, unreadable=unreadable)

    @property
    def command(self) -> str | None:
        return self.record.command if self.record else None

    @property
    def is_beside(self) -> bool:
        """Whether it is a map that goes with a scan."""
        return bool(self.record and (self.record.residual or self.record.noise_map or self.record.method))

    @property
    def why_left_out(self) -> str | None:
        """None if it gets a row, as a file does that is too damaged to say what it is."""
        if (record := self.record) is None:
            return None if self.unreadable else "not made by mrsr"
        if self.is_beside:
            return (
                "an uncertainty map" if record.method else "a residual" if record.residual else "a noise map"
            )
        return None if record.command in COMMANDS else f"made by {record.command}"


def search(folder: Path) -> list[Path]:
    """The images under `folder`, relative to it, with those in a BIDS data set's derivatives."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    derived = folders.search(folder / "derivatives") if (folder / "derivatives").is_dir() else []
    return [*folders.search(folder), *("derivatives" / name for name in derived)]
