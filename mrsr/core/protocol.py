"""How a scan was acquired, apart from any grid."""

from dataclasses import dataclass
from typing import Any

KINDS = ("fsl", "kspace", "gaussian", "box")
SLICE_KINDS = ("gaussian", "box")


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
    noise: float = 0.0
    source: str = "options"

    def to_json(self) -> dict[str, Any]:
        return {
            "kinds": [p.kind for p in self.profiles],
            "thickness": [float(p.thickness) for p in self.profiles],
            "noise": float(self.noise),
        }

    @classmethod
    def from_json(cls, fields: dict[str, Any], source: str) -> "Protocol":
        pairs = zip(fields["kinds"], fields["thickness"], range(3), strict=True)
        noise = float(fields["noise"])
        if not 0 <= noise < float("inf"):
            raise ValueError(f"no such noise level: {noise}")
        return cls(tuple(Profile(kind, float(width)) for kind, width, _ in pairs), noise, source)
