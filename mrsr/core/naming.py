"""The names of scans' files."""

from pathlib import Path

from mrsr.core.files import Location

SUFFIXES = (".nii.gz", ".nii", ".mgz", ".mgh")


def stem(path: Location) -> str:
    """A file's name without its image suffix."""
    name = Path(path).name
    return next((name[: -len(s)] for s in SUFFIXES if name.lower().endswith(s)), name)


def sibling(path: Location, ending: str) -> Path:
    """The file of the same name with another ending, such as a sidecar."""
    return Path(path).parent / (stem(path) + ending)
