"""How a scan was acquired, apart from any grid."""

from dataclasses import dataclass
from enum import StrEnum

KINDS = ("fsl", "kspace", "gaussian", "box", "point")
# A smooth axis has no detail near its Nyquist frequency. Whether it was blurred cannot be told.
# A resampled one has been through some interpolator, with no filter before it.
RECORDED_KINDS = (*KINDS, "smooth", "resampled")
UNFILTERED_KINDS = ("point", "resampled")
SLICE_KINDS = ("gaussian", "box")
NOISE_MODELS = ("rician", "gaussian")
# The most that networks are trained for. The noise is on the unit intensity scale.
MAX_FACTOR, MAX_NOISE = 8.0, 0.045


class Origin(StrEnum):
    """Where knowledge of an acquisition came from. Records store the values."""

    OPTIONS = "the options"
    HEADER = "the header"
    SIDECAR = "the sidecar"
    VOXELS = "the scan"


@dataclass(frozen=True)
class Profile:
    """The blur along one axis.

    `relative_width` is a slice's full width at half maximum, in slice spacings: under 1 there
    are gaps, over 1 slices overlap. `wraps` says that truncated k-space is periodic.
    """

    kind: str
    relative_width: float = 1.0
    wraps: bool = True

    def __post_init__(self) -> None:
        if self.kind not in RECORDED_KINDS or not 0 < self.relative_width < float("inf"):
            raise ValueError(f"no such profile: {self.kind}, {self.relative_width} thick")

    def __str__(self) -> str:
        return f"{self.kind} {self.relative_width:.3g}" if self.kind in SLICE_KINDS else self.kind


SMOOTH, RESAMPLED = Profile("smooth"), Profile("resampled")


@dataclass(frozen=True)
class AcquisitionParameters:
    """A profile an axis, and the noise's standard deviation in the scan's units."""

    profiles: tuple[Profile, ...]
    noise: float
    origin: Origin
    bands: tuple[float, ...] = (1.0, 1.0, 1.0)  # the share of each axis's spectrum that is not zero-filled
    rician: bool = True  # the noise raises the mean, unless the scan has negative values
    fitted: bool = False  # a map, whose air may be random, and whose values may be negative
    removed: float = 0.0  # noise that a denoiser has already taken out
    unfamiliar: bool = False  # the image is unlike any scan that a model knows
