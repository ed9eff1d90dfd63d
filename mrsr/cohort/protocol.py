"""What a scan's name and sidecar say of its contrast, beyond its BIDS suffix."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mrsr.io import files, sidecar
from mrsr.utils.errors import InputError

# Whole words of a name's `acq-` and `ce-` labels, or of the series' description, as `_words` parts them.
AGENTS = r"(gad\w*|gd|contrast[eo]?|km|mdc|ce|dotarem|magnevist|(multi|pro)hance|omniscan|clariscan)"
WITHOUT = r"(no|non|none|wo|w o|without|sans|sin|senza|ohne) ?"
FAT = r"(fs|fat ?sat|stir|spa?ir)"
LOCALISER = re.compile(r"locali[sz]er|scout|survey|\bloc\b")
AGENT = re.compile(
    rf"(?<!\w)({AGENTS}|post(?! (op|fossa|mortem|natal))(gad\w*|gd|contrast)?|w c|\+ c|c \+)(?!\w)"
)
NO_AGENT = re.compile(rf"\b(pre(?! (op|sat|scan))|nativ\w*|(pre ?|{WITHOUT}){AGENTS})\b")
FAT_SUPPRESSED = re.compile(rf"{FAT}(ax\w*|cor|sag|tra)?\b")
WITH_FAT = re.compile(rf"\b{WITHOUT}{FAT}\b")
NOTHING = re.compile(r"(no(ne|n)?|0|n a|na)?")  # said of an agent
SHORT_ECHO = 0.03  # seconds: at longer echo times, a contrast agent changes little
ECHO_RATIO = 2.5  # within which the planes of one exam differ. A double echo's differ by more


@dataclass(frozen=True)
class Protocol:
    """A field is None where nothing says."""

    is_localiser: bool = False
    enhanced: bool | None = None  # by a contrast agent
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
        words = _words(labels.get("acq"), found.get("SeriesDescription"))
        fat = _words(words, found.get("ScanOptions"))
        echo = found.get("EchoTime")
        echo = echo if isinstance(echo, float) and echo > 0 else None
        agent = found.get("ContrastBolusIngredient") or found.get("ContrastBolusAgent")
        enhanced = _is_enhanced(_words(labels.get("ce")), words, _words(agent))
        part = _words(found.get("BodyPart") or found.get("BodyPartExamined")).replace("head", "brain")
        return cls(
            bool(LOCALISER.search(words)),
            enhanced if (echo or 0) < SHORT_ECHO else None,
            bool(FAT_SUPPRESSED.search(fat)) and not WITH_FAT.search(fat),
            part or None,
            found.get("MRAcquisitionType"),
            echo,
        )

    def is_like(self, other: Protocol) -> bool:
        """Whether the two may be planes of one image."""
        echoes = sorted(filter(None, (self.echo_time, other.echo_time)))
        stated = (self.body_part, other.body_part), (self.dimensions, other.dimensions)
        return (
            not (self.is_localiser or other.is_localiser)
            and bool(self.enhanced) == bool(other.enhanced)
            and self.fat_suppressed == other.fat_suppressed
            and all(one == another for one, another in stated if one and another)
            and (not echoes or echoes[-1] <= ECHO_RATIO * echoes[0])
        )


def _words(*texts: object) -> str:
    """In lower case, parted at punctuation and at a change of case, as in `axPostGd`. A plus is a word."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join(str(text) for text in texts if text))
    return " ".join(re.findall(r"[^\W_]+|\+", text)).lower()


def _is_enhanced(label: str, words: str, agent: str) -> bool | None:
    """A scanner may name the agent in every series of the exam, so the other two come first."""
    if label:
        return not (NOTHING.fullmatch(label) or NO_AGENT.search(label))
    if NO_AGENT.search(words):
        return False
    if AGENT.search(words):
        return True
    return not NOTHING.fullmatch(agent) if agent else None
