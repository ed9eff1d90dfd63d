"""What dcm2niix's JSON sidecar says about the acquisition."""

import json
from dataclasses import dataclass
from pathlib import Path

from mrsr.core import files, nifti
from mrsr.core.errors import InputError


@dataclass(frozen=True)
class Sidecar:
    """Any field can be absent. Lengths are in mm."""

    dimensions: str | None = None  # "2D" or "3D"
    thickness: float | None = None
    spacing: float | None = None


def beside(scan: files.Location) -> Sidecar:
    path = Path(scan).parent / f"{nifti.stem(scan)}.json"
    if scan == files.PIPE or not path.is_file():
        return Sidecar()
    with files.reading(path) as stream:
        try:
            fields = json.loads(stream.read().decode("utf-8-sig", errors="replace"))
            lengths = [fields.get(name) for name in ("SliceThickness", "SpacingBetweenSlices")]
            # Scanners write zero or a negative spacing for "unknown" and for a reversed stack.
            thickness, spacing = (abs(float(value)) or None if value else None for value in lengths)
            return Sidecar(fields.get("MRAcquisitionType"), thickness, spacing)
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"not a valid sidecar ({error}); mend it or move it away") from error
