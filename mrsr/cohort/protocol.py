"""What a scan's name and sidecar say of its contrast, beyond its BIDS suffix."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mrsr.io import files, sidecar
from mrsr.utils.errors import InputError

# In a name's `acq-` label, or in the series' description.
LOCALISER = re.compile(r"locali[sz]er|scout|survey|(?<![a-z])loc(?![a-z])", re.IGNORECASE)
AGENT = re.compile(r"post(?!erior|.?(op|fossa|mortem))|\+ ?c(?![a-z])|gad|gd|contrast", re.IGNORECASE)
NO_AGENT = re.compile(r"pre(?!p|sc|ss)|(non?|w/?o|without).?(gad|gd|contrast)", re.IGNORECASE)
FAT_SUPPRESSED = re.compile(r"fs(?![a-z])|fat.?sat|stir|tirm|spa?ir", re.IGNORECASE)
NO_LABEL = ("pre", "no", "none", "native")  # for `ce-`
SHORT_ECHO = 0.03  # seconds: at longer echo times, a contrast agent changes little
ECHO_RATIO = 2.5  # within which the planes of one exam differ. A double echo's differ by more


@dataclass(frozen=True)
class Protocol:
    """A field is None where nothing says."""

    is_localiser: bool = False
    enhanced: bool = False  # by a contrast agent
    fat_suppressed: bool = False
    body_part: str | None = None
    dimensions: str | None = None  # "2D" or "3D"
    echo_time: float | None = None

    @classmethod
    def of(cls, scan: files.Location) -> Protocol:
        found: dict[str, Any] = {}
        with suppress(InputError):  # reported when the scan is read
            found = sidecar.fields(scan)
        labels = dict(re.findall(r"_(acq|ce)-([^_]+)", files.stem(scan)))
        words = f"{labels.get('acq', '')} {found.get('SeriesDescription', '')}"
        echo = found.get("EchoTime")
        echo = echo if isinstance(echo, float) and echo > 0 else None
        agent = found.get("ContrastBolusIngredient") or found.get("ContrastBolusAgent")
        agent = agent or AGENT.search(words) or labels.get("ce", "no").lower() not in NO_LABEL
        return cls(
            bool(LOCALISER.search(words)),
            bool(agent) and not NO_AGENT.search(words) and (echo or 0) < SHORT_ECHO,
            bool(FAT_SUPPRESSED.search(f"{words} {found.get('ScanOptions', '')}")),
            str(found.get("BodyPart") or found.get("BodyPartExamined") or "").upper().replace("HEAD", "BRAIN")
            or None,
            found.get("MRAcquisitionType"),
            echo,
        )

    def is_like(self, other: Protocol) -> bool:
        """Whether the two may be planes of one image."""
        echoes = sorted(filter(None, (self.echo_time, other.echo_time)))
        stated = (self.body_part, other.body_part), (self.dimensions, other.dimensions)
        return (
            not (self.is_localiser or other.is_localiser)
            and (self.enhanced, self.fat_suppressed) == (other.enhanced, other.fat_suppressed)
            and all(one == another for one, another in stated if one and another)
            and (not echoes or echoes[-1] <= ECHO_RATIO * echoes[0])
        )
