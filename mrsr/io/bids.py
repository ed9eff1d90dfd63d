"""Names in the Brain Imaging Data Structure: `key-label` entities, then a suffix."""

import os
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


def inherited(scan: Path, ending: str = ".json", suffix: str | None = None) -> list[Path]:
    """The files that apply to a scan in a data set, from the most general to the most particular.

    Their names end in `suffix`, by default the scan's own, and `ending`.
    """
    stem, folders = files.stem(scan), Path(os.path.normpath(scan.absolute())).parents[:4]
    if not is_name(stem):
        return []
    depth = next((n for n, folder in enumerate(folders, 1) if (folder / DESCRIPTION).is_file()), 0)
    *entities, own = stem.split("_")
    found = (folder.glob(f"*{suffix or own}{ending}") for folder in reversed(folders[:depth]))
    return [
        p
        for paths in found
        for p in sorted(paths, key=lambda p: len(p.name))
        if set(p.stem.split("_")) <= {*entities, suffix or own}
    ]


def asl_context_for(scan: Path) -> Path:
    """Where an ASL series' list of volumes goes. BIDS allows it only a raw scan's entities."""
    parts = files.stem(scan).removesuffix("_asl").split("_")
    raw = [part for part in parts if part.partition("-")[0] not in ("space", *LAST) or "-" not in part]
    return scan.with_name("_".join([*raw, "aslcontext.tsv"]))


def asl_contexts(scan: Path) -> list[Path]:
    """The lists of volumes that apply to an ASL series. The last is the most particular."""
    if not files.stem(scan).endswith("_asl"):
        return []
    return files.existing([*inherited(scan, ".tsv", "aslcontext"), asl_context_for(scan)])
