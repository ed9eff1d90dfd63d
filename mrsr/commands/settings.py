"""Options that several commands take, and the hash by which an output's settings are known."""

import hashlib
import json
from collections.abc import Sequence

from mrsr.image.acquisition import SLICE_KINDS
from mrsr.image.kind import Kind
from mrsr.image.volume import Volume
from mrsr.io import digests
from mrsr.utils import checks
from mrsr.utils.errors import OptionError

Sizes = float | Sequence[float] | None


def kind(kind: str) -> Kind | None:
    checks.choice("kind", kind, ("auto", *Kind))
    return None if kind == "auto" else Kind(kind)


def check_slices(acquisition: str, **widths: float | None) -> None:
    checks.positive(**widths)
    for name, width in widths.items():
        if width is not None and acquisition not in ("auto", *SLICE_KINDS):
            raise OptionError(f"`{name}` needs `acquisition` {' or '.join(SLICE_KINDS)}, not {acquisition}")


def stated(*options: object) -> list[object]:
    """For the settings' hash, which stored outputs hold: an option left alone does not change it."""
    return [option for option in options if option not in ("auto", None)]


def digest(volume: Volume) -> str:
    return digests.of_bytes(*(part.encode() for part in digests.of_scan(volume, None).values()))


def hashed(*values: object) -> str:
    # 2 and 2.0 are one setting.
    text = json.dumps(json.loads(json.dumps(values, default=float), parse_int=float))
    return hashlib.sha256(text.encode()).hexdigest()[:12]
