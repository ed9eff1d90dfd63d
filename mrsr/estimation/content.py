"""What a volume holds, decided once for every command: its kind, and its background.

Methods know one sort of image: tissue above a background of zero. `Content` brings a volume to that form,
and a method's result back from it.
"""

from dataclasses import dataclass, replace

import numpy as np

from mrsr.estimation import kind as kinds
from mrsr.image import background, labels, resampling, separable
from mrsr.image.kind import Kind
from mrsr.image.volume import Volume, frames
from mrsr.physics import inverse_problem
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
    # The standard form is `sign * value - offsets`.
    sign: int = 1
    offsets: np.ndarray | None = None  # a frame each
    cut: bool = False  # the tissue ends at a cliff, which filters must not see
    saturated: bool = False  # the background is the top of the tissue's range, and stays in place

    @classmethod
    def from_volume(cls, volume: Volume, kind: Kind | None = None, suggested: Kind | None = None) -> Content:
        """`kind` is the user's word, and `suggested` that of the file's name or sidecar."""
        value, mask = _background(volume)
        number = volume.first_filled
        masks = [None] * len(volume.frames) if mask is None else frames(mask)
        scan, outside = volume.frames[number], masks[number]
        tissues = [
            _sample(*pair, SAMPLE // len(masks) + 2**12) for pair in zip(volume.frames, masks, strict=True)
        ]
        intent = 0 if volume.header is None else int(volume.header["intent_code"])
        if kind is None:
            kind = kinds.decide(scan, tissues[number], intent, suggested)
            # Phases may follow their magnitudes in one file.
            if number < len(masks) - 1 and kinds.is_phase(volume.frames[-1], suggested):
                kind = Kind.PHASE
            if kind is Kind.LABELS and not all(map(labels.are_whole, tissues)):
                kind = Kind.MAGNITUDE
            kind = Kind.SIGNED if kind is Kind.MAGNITUDE and any(map(kinds.is_signed, tissues)) else kind
            kind = Kind.MAP if kind is Kind.MAGNITUDE and kinds.is_map(scan, volume.grid, suggested) else kind
        content = cls(volume, kind, value, mask)
        if kind in (Kind.LABELS, Kind.PHASE) or not tissues[number].size:
            return content

        signed = kind is Kind.SIGNED
        sign = _upright(scan, outside) if signed else 1
        if outside is None:
            # What fills the faces, such as a CT's air, lies beyond them too.
            levels = [sign * np.median(background.faces(frame)) for frame in volume.frames]
            return replace(content, sign=sign, offsets=np.array(levels, np.float32)) if signed else content
        darkest, low, high, brightest = np.percentile(sign * tissues[number], [0, 0.5, 99.5, 100]).tolist()
        if 0 <= sign * value - brightest < CONTINUOUS * (high - low):
            return replace(content, sign=sign, saturated=True)
        if (signed or value > 0) and 0 <= darkest - sign * value < CONTINUOUS * (high - low):
            return replace(content, sign=sign, offsets=np.full(len(masks), sign * value, np.float32))
        if not signed:
            return replace(content, cut=background.is_cliff(scan, outside, volume.grid))
        ranges = np.array(
            [np.percentile(sign * t, [0.5, 99.5]) if t.size else [0, 0] for t in tissues], np.float32
        )
        return replace(content, sign=sign, offsets=ranges[:, 0] - HEADROOM * np.ptp(ranges, axis=1), cut=True)

    @property
    def is_ct(self) -> bool:
        """Whether it is in Hounsfield units, with air at -1000."""
        values = self.volume.frames[self.volume.first_filled][::2, ::2, ::2]
        air = np.abs(values + 1000) < 40
        return self.kind is Kind.SIGNED and air.mean() > 0.02 and (np.abs(values) < 150).mean() > 0.02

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

    def standard(self) -> Volume:
        """The volume with its background at zero, below the tissue."""
        mask = None if self.saturated else self.mask
        if self.sign == 1 and self.offsets is None and (mask is None or not self.background):
            return self.volume
        data = self.volume.data * np.float32(self.sign)
        if self.offsets is not None:
            data -= self.offsets
        if mask is not None:
            data[mask] = 0
        return replace(self.volume, data=data)

    def continued(self, standard: Volume) -> Volume:
        """Carry cut tissue on into the background, so that resampling keeps the values at its rim."""
        if not self.cut or self.mask is None:
            return standard
        masks = iter(frames(self.mask))
        return standard.map(
            lambda frame: background.continued(frame, next(masks)), standard.grid, standard.provenance
        )

    def restored(self, result: Volume) -> Volume:
        """Give what was made of the `standard` volume the scan's units and background, in place."""
        data = result.data
        if self.offsets is not None:
            data += self.offsets
        if self.sign != 1:
            np.negative(data, out=data)
        if (bounds := self._bounds()) != (None, None):
            np.clip(data, *bounds, out=data)
        return self.masked(result, self.background)

    def masked(self, result: Volume, value: float) -> Volume:
        """Fill the background, wherever it lies on the result's grid, in place."""
        if self.mask is None:
            return result
        for frame, mask in zip(result.frames, frames(self.mask), strict=False):
            tissue = ~mask
            for box in separable.slabs(frame.shape):
                slab = result.grid.lattice(frame[box].shape, 1, (box[0].start, 0, 0))
                np.copyto(
                    frame[box], np.float32(value), where=~resampling.covered(tissue, self.volume.grid, slab)
                )
        if (reached := inverse_problem.reached(self.volume.grid, result.grid)) is not None:
            result.data[~reached] = value
        return result

    def _bounds(self) -> tuple[float | None, float | None]:
        """Undershoot is no part of a magnitude image, nor overshoot of a probability."""
        where = True if self.mask is None or not self.background or self.saturated else ~self.mask
        least, most = (float(f(where=where, initial=0)) for f in (self.volume.data.min, self.volume.data.max))
        if least < 0:
            return None, 0 if most == 0 else None
        return 0, 1 if 0.9 < most <= 1 + 1e-6 else None


def _sample(scan: np.ndarray, mask: np.ndarray | None, count: int) -> np.ndarray:
    """About `count` of the voxels, less those in the mask."""
    stride = (scan.size // count) | 1  # an odd one does not lock on to the usual row lengths
    values = scan.T.flat[::stride]
    return values if mask is None else values[~mask.T.flat[::stride]]


def _background(volume: Volume) -> tuple[float, np.ndarray | None]:
    """The background's value and mask. The reader has set a region of NaN to zero, and noted where."""
    data, grid = volume.data, volume.grid
    if volume.missing is not None:
        mask = volume.missing & (data == 0)
        # Stray voxels are a fault to fill in, and no mask.
        if background.cores(mask, grid).any():
            return np.nan, mask
    value = background.find(volume.frames[volume.first_filled], grid)
    equal = data == value
    if equal.all():
        return 0.0, None
    if not value or data.min() < value < data.max():
        equal = background.region(equal, grid)
    return (value, equal) if equal.any() else (0.0, None)


def _upright(scan: np.ndarray, outside: np.ndarray | None) -> int:
    """1 if the middle is brighter than the rim, as in a scan; else -1. So both signs count alike."""
    outside = np.zeros(scan.shape, bool) if outside is None else outside
    if outside.all():
        return 1
    rim = background.rim(outside)
    return 1 if scan.mean(where=~outside, dtype=float) >= scan.mean(where=rim, dtype=float) else -1
