"""How a scan was acquired, apart from any grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mrsr.utils.errors import InputError

KINDS = ("fsl", "kspace", "gaussian", "box", "point")
SLICE_KINDS = ("gaussian", "box")
NOISE_MODELS = ("rician", "gaussian")
MAX_FACTOR = 8.0  # the largest that networks are trained for


def check_thickness(kind: str | None, thickness: float | None) -> None:
    if thickness is not None and kind in set(KINDS) - set(SLICE_KINDS):
        raise InputError(f"--slice-thickness needs --acquisition {' or '.join(SLICE_KINDS)}, not {kind}")


@dataclass(frozen=True)
class Profile:
    """The blur along one axis.

    `thickness` is a slice's full width at half maximum, in slice spacings: under 1 there
    are gaps, over 1 slices overlap. `wraps` says that truncated k-space is periodic.
    """

    kind: str
    thickness: float = 1.0
    wraps: bool = True

    def __post_init__(self) -> None:
        if self.kind not in KINDS or not 0 < self.thickness < float("inf"):
            raise ValueError(f"no such profile: {self.kind}, {self.thickness} thick")

    def __str__(self) -> str:
        return f"{self.kind} {self.thickness:.3g}" if self.kind in SLICE_KINDS else self.kind


@dataclass(frozen=True)
class Protocol:
    """A profile an axis, and the noise's standard deviation in the scan's units.

    `source` says where this knowledge came from.
    """

    profiles: tuple[Profile, ...]
    noise: float
    source: str


def as_record(profiles: Sequence[Profile | None], noise: float) -> dict[str, Any]:
    """The form in which a header holds an acquisition. Five digits fit its brief form too."""
    return {
        "kinds": [p and p.kind for p in profiles],
        "thickness": [p and float(f"{p.thickness:.5g}") for p in profiles],
        "noise": float(f"{noise:.5g}"),
    }
