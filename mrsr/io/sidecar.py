"""What dcm2niix's JSON sidecar says about the acquisition."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mrsr.io import bids, files
from mrsr.utils.errors import InputError


@dataclass(frozen=True)
class Sidecar:
    """Any field can be absent. Lengths are in mm."""

    dimensions: str | None = None  # "2D" or "3D"
    thickness: float | None = None
    spacing: float | None = None
    scan: str = field(default="the scan", compare=False)  # for messages


def beside(scan: files.Location | None) -> Sidecar:
    found = fields(scan)
    try:
        lengths = [found.get(name) for name in ("SliceThickness", "SpacingBetweenSlices")]
        # Scanners write zero or a negative spacing for "unknown" and for a reversed stack.
        thickness, spacing = (abs(float(value)) or None if value else None for value in lengths)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(
            f"its sidecar's slice thickness or spacing is no number ({error}); mend it"
        ) from error
    return Sidecar(found.get("MRAcquisitionType"), thickness, spacing, str(scan))


def paths(scan: files.Location) -> list[Path]:
    """The sidecars that a scan inherits in a BIDS data set, then its own."""
    return files.existing([*bids.inherited(Path(scan)), files.sibling(scan, ".json")])


def encode(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, indent=2).encode() + b"\n"


def fields(scan: files.Location | None) -> dict[str, Any]:
    """The fields of the scan's sidecar, over any that it inherits in a BIDS data set."""
    if scan is None or scan == files.PIPE:
        return {}
    found: dict[str, Any] = {}
    for path in paths(scan):
        with files.reading(path) as stream:
            try:
                found |= json.loads(stream.read().decode("utf-8-sig", errors="replace")).items()
            except (ValueError, AttributeError, RecursionError) as error:
                raise InputError(f"not a valid sidecar ({error}); mend it or move it away") from error
    return found
