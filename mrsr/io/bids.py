"""Names in the Brain Imaging Data Structure: `key-label` entities, then a suffix."""

import re
from collections.abc import Mapping
from pathlib import Path

from mrsr.io import files

DESCRIPTION = "dataset_description.json"
NAME = re.compile(r"(?:[a-z]+-[a-zA-Z0-9+]+_)*[a-zA-Z0-9]+")
# The last entities, in the specification's order.
LAST = ("res", "den", "label", "desc")


def is_name(stem: str) -> bool:
    return stem.startswith("sub-") and "_" in stem and bool(NAME.fullmatch(stem))


def derived(stem: str, labels: Mapping[str, str]) -> str:
    """Name a derivative. A `desc` is added to an earlier one; any other label replaces its forerunner."""
    *parts, suffix = stem.split("_")
    entities = dict(part.split("-") for part in parts)
    earlier = entities.get("desc", "")
    entities |= labels
    if earlier and "desc" in labels:
        entities["desc"] = earlier + labels["desc"].capitalize()
    order = [key for key in entities if key not in LAST] + [key for key in LAST if key in entities]
    return "_".join([*(f"{key}-{entities[key]}" for key in order), suffix])


def inherited(scan: Path) -> list[Path]:
    """The sidecars that apply to a scan in a data set, from the most general to the most particular."""
    stem, folders = files.stem(scan), list(scan.absolute().parents[:4])
    depth = next((n for n, folder in enumerate(folders, 1) if (folder / DESCRIPTION).is_file()), 0)
    if not is_name(stem):
        return []
    own = set(stem.split("_"))
    found = (folder.glob(f"*{stem.split('_')[-1]}.json") for folder in reversed(folders[:depth]))
    return [
        p
        for paths in found
        for p in sorted(paths, key=lambda p: len(p.name))
        if set(p.stem.split("_")) <= own
    ]
