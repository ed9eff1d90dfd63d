"""What a file's name says of its image, as BIDS and the usual tools name them."""

import re

from mrsr.image.kind import Kind
from mrsr.io import files

START = r"(?:^|[_+. -])"
PATTERNS = {
    Kind.PHASE: rf"_part-phase_|{START}(pha?|phase(diff|1|2)?)(_e\d+)?$",
    Kind.LABELS: rf"{START}((brain|deface|lesion)?mask|[ad]?seg|labels?|wmparc|aparc|ribbon|(?-i:ROI))$",
    Kind.SIGNED: rf"{START}(fieldmap(hz)?|phmag)(_e\d+)?$",
}


def kind(path: files.Location) -> Kind | None:
    """None where the name does not tell."""
    stem = files.stem(path)
    return next((named for named, pattern in PATTERNS.items() if re.search(pattern, stem, re.I)), None)
