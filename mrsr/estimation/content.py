"""What a volume holds, decided once for every command: its kind, and its background.

Methods know one sort of image: tissue above a background of zero. `Content` brings a volume to that form,
and a method's result back from it.
"""

from dataclasses import dataclass, replace

import numpy as np

from mrsr.estimation import kind as kinds
from mrsr.image import background, resampling
from mrsr.image.kind import Kind
from mrsr.image.volume import Volume, frames
from mrsr.utils.errors import InputError

SAMPLE = 2**18  # voxels
CONTINUOUS = 0.02  # of the tissue's range: a background this near below its darkest voxel is its zero level
HEADROOM = 0.25  # of a signed map's range: how far below it a denoiser sees its background


@dataclass(frozen=True, eq=False)
class Content:
    volume: Volume
    kind: Kind
    background: float = 0.0  # may be NaN
    mask: np.ndarray | None = None  # of the background, in the shape of the volume's data
    # The standard form is `sign * value - offset`.
    sign: int = 1
    offset: float = 0.0
    fades: bool = True  # whether the tissue falls off towards the background, as it does in a magnitude

    @classmethod
    def from_volume(
        cls, volume: Volume, kind: Kind | None = None, suggested: Kind | None = None
    ) -> "Content":
        """`kind` is the user's word, and `suggested` that of the file's name or sidecar."""
        value, mask = _background(volume)
        number = volume.first_filled
        scan = volume.frames[number]
        outside = np.zeros(scan.shape, bool) if mask is None else frames(mask)[number]
        # An odd stride does not lock on to the usual row lengths.
        stride = (scan.size // SAMPLE) | 1
        tissue = scan.T.flat[::stride][~outside.T.flat[::stride]]
        intent = 0 if volume.header is None else int(volume.header["intent_code"])
        kind = kind or kinds.decide(scan, tissue, intent, suggested)
        content = cls(volume, kind, value, mask)
        if kind in (Kind.LABELS, Kind.PHASE) or not tissue.size:
            return content

        sign = _upright(scan, outside) if kind is Kind.SIGNED else 1
        darkest, low, high = np.percentile(sign * tissue, [0, 0.5, 99.5]).tolist()
        if mask is None:
            return replace(content, sign=sign)
        if (kind is Kind.SIGNED or value > 0) and 0 <= darkest - sign * value < CONTINUOUS * (high - low):
            return replace(content, sign=sign, offset=sign * value)
        if kind is Kind.SIGNED:
            return replace(content, sign=sign, offset=low - HEADROOM * (high - low), fades=False)
        return content

    def check_intensities(self, labels_too: bool = False) -> None:
        """Refuse what filtering would ruin."""
        if self.kind is Kind.PHASE:
            raise InputError(
                "it is a phase image, and filtering would ruin its wraps; "
                "give the real and imaginary parts, or unwrap it and give --kind signed"
            )
        if labels_too and self.kind is Kind.LABELS:
            raise InputError(
                "it is a mask or a label map, not a scan; if it is a scan, give --kind magnitude"
            )

    def standard(self, continued: bool = False) -> Volume:
        """The volume with its background at zero, below the tissue.

        A signed map can be `continued` into it instead, so that resampling keeps the values at its rim.
        """
        if self.sign == 1 and not self.offset and (self.mask is None or not self.background):
            return self.volume
        data = self.volume.data * np.float32(self.sign) - np.float32(self.offset)
        for frame, mask in zip(frames(data), [] if self.mask is None else frames(self.mask), strict=False):
            if continued and not self.fades:
                frame[...] = background.continued(frame, mask, self.volume.grid)
            else:
                frame[mask] = 0
        return replace(self.volume, data=data)

    def restored(self, result: Volume) -> Volume:
        """Give what was made of the `standard` volume the scan's units and background, in place."""
        data = result.data
        if self.sign != 1 or self.offset:
            data += np.float32(self.offset)
            data *= np.float32(self.sign)
        elif self.kind is Kind.MAGNITUDE and self._least_tissue() >= 0:
            np.maximum(data, 0, out=data)  # undershoot is no part of a magnitude image
        return self.masked(result, self.background)

    def masked(self, result: Volume, value: float) -> Volume:
        """Fill the background, wherever it lies on the result's grid, in place."""
        for frame, mask in zip(result.frames, [] if self.mask is None else frames(self.mask), strict=False):
            np.copyto(
                frame, np.float32(value), where=~resampling.covered(~mask, self.volume.grid, result.grid)
            )
        return result

    def _least_tissue(self) -> float:
        if self.mask is None or not self.background:
            return float(self.volume.data.min())
        return float(self.volume.data.min(where=~self.mask, initial=0))


def _background(volume: Volume) -> tuple[float, np.ndarray | None]:
    """The background's value and mask. The reader has set a region of NaN to zero, and noted where."""
    data, grid = volume.data, volume.grid
    if volume.missing is not None:
        mask = volume.missing & (data == 0)
        # A missing slice or two is a fault to fill in, and no mask.
        if (mask[2:, 1:-1] & mask[1:-1, 1:-1] & mask[:-2, 1:-1] & mask[1:-1, 2:] & mask[1:-1, :-2]).any():
            return np.nan, mask
    value = background.find(volume.frames[0], grid)
    equal = data == value
    if equal.all():
        return 0.0, None
    if not value or data.min() < value < data.max():
        equal = background.region(equal, grid)
    return (value, equal) if equal.any() else (0.0, None)


def _upright(scan: np.ndarray, outside: np.ndarray) -> int:
    """1 if the middle is brighter than the rim, as in a scan; else -1. So both signs count alike."""
    if outside.all():
        return 1
    rim = background.rim(outside)
    return 1 if scan.mean(where=~outside, dtype=float) >= scan.mean(where=rim, dtype=float) else -1
