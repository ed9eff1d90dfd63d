"""Scores of an estimate against a reference."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import product
from math import inf, log10, prod, sqrt

import numpy as np

from mrsr.evaluate.ssim import ssim_map
from mrsr.image import separable
from mrsr.image.grid import triple
from mrsr.image.orientation import Orientation
from mrsr.image.volume import Volume
from mrsr.utils import parallel
from mrsr.utils.errors import InputError

log = logging.getLogger(__name__)

USUAL = ("mse", "rmse", "nrmse", "psnr", "ssim")
OF_MASKS = ("dice", "volume", "reference_volume")
NAMES = (*USUAL, "fsim", *OF_MASKS)
WINDOW = 7
SIDE = 64  # of the boxes scored at a time, which fit in a core's cache
Box = tuple[slice | int, ...]


class Scorer:
    """Scores estimates by scikit-image's definitions, with the range of the whole reference."""

    def __init__(self, reference: Volume) -> None:
        self.reference = reference
        self.region: np.ndarray | None = None  # the mask's
        self.kept = None if reference.missing is None else ~reference.missing
        values = reference.data if self.kept is None else reference.data[self.kept]
        if not values.size:
            raise InputError("it has no finite voxel to score against")
        self.low = float(values.min())
        # A constant reference has no range, so its level stands in.
        self.range = float(values.max()) - self.low or abs(self.low) or 1.0
        self.window = [min(WINDOW, n - 1 + n % 2) for n in reference.grid.shape]
        if min(self.window) < WINDOW:
            log.warning(
                "an axis is under %d voxels long, so the SSIM window is %s", WINDOW, triple(self.window)
            )

    def restrict(self, mask: Volume) -> None:
        """Score only where `mask` is above zero."""
        inside = self._aligned(mask, _as_mask(mask)) > 0
        if inside.ndim < self.reference.data.ndim:
            inside = np.broadcast_to(inside[..., None], self.reference.data.shape)
        self._check_frames(inside)
        if not inside.any():
            raise InputError("the mask is empty")
        self.region, self.kept = inside, inside if self.kept is None else inside & self.kept

    def score(self, estimate: Volume, names: Sequence[str] = USUAL) -> dict[str, float]:
        """Every estimate is scored on the same voxels: where it has no value, it counts as it was filled."""
        data = self.aligned(estimate)
        scores = {} if set(names).isdisjoint(OF_MASKS) else self._overlap(estimate)
        if others := [name for name in names if name not in OF_MASKS]:
            scores |= self._likeness(data, others)
        return {name: scores[name] for name in names}

    def _likeness(self, data: np.ndarray, names: Sequence[str]) -> dict[str, float]:
        truth = self.reference.data
        kept = np.broadcast_to(True, truth.shape) if self.kept is None else self.kept
        if self.reference.missing is not None:
            if not kept.any():
                raise InputError("the reference has no finite voxel inside the mask")
            # Filled voxels must not reach the SSIM of their neighbours as errors.
            data = np.where(self.reference.missing, truth, data)

        def squares(box: Box) -> np.ndarray:
            return np.square((data[box] - truth[box]) / np.float32(self.range))

        total, count = _summed(squares, kept, (1, 1, 1))
        nmse = total / count
        scores = {
            "mse": nmse * self.range**2,
            "rmse": sqrt(nmse) * self.range,
            "nrmse": sqrt(nmse),
            "psnr": -10 * log10(nmse) if nmse else inf,
        }
        windowed = {"ssim": self._ssim, "fsim": self._fsim}
        return {name: windowed[name](data, kept) if name in windowed else scores[name] for name in names}

    def aligned(self, volume: Volume) -> np.ndarray:
        """Return a volume's voxels as the reference stores its own."""
        data = self._aligned(volume, volume.data)
        self._check_frames(data)
        return data

    def _aligned(self, volume: Volume, data: np.ndarray) -> np.ndarray:
        """Return `data`, which lies on `volume`'s grid, in the reference's axis order."""
        turn = Orientation.nearest(volume.grid.indices_in(self.reference.grid))
        if not turn.grid(volume.grid).matches(self.reference.grid):
            found = f"it has {volume.grid} but the reference has {self.reference.grid}"
            if str(volume.grid) == str(self.reference.grid):
                found = "it lies elsewhere in the world than the reference"
            raise InputError(f"{found}; scores need one grid, which `mrsr infer --like REFERENCE` gives")
        return turn.data(data)

    def _check_frames(self, data: np.ndarray) -> None:
        if data.shape != self.reference.data.shape:
            raise InputError(
                f"it has {prod(data.shape[3:])} volumes but the reference has {len(self.reference.frames)}"
            )

    def _overlap(self, estimate: Volume) -> dict[str, float]:
        """Of two masks, which hold every voxel that is not zero. Volumes are in mm³."""
        masks = self._aligned(estimate, _as_mask(estimate)), _as_mask(self.reference)
        if not all(np.array_equal(mask, np.round(mask)) for mask in masks):
            raise InputError(
                "Dice and volumes are of masks, and there are fractions; threshold the images first"
            )
        if len({*np.unique(masks[0]), *np.unique(masks[1])} - {0}) > 1:
            log.warning("the masks hold several values; Dice and volumes count all but zero as one region")
        found, true = ((mask != 0) & (self.region is None or self.region) for mask in masks)
        counts = np.count_nonzero(found), np.count_nonzero(true)
        voxel = abs(float(np.linalg.det(self.reference.grid.affine)))
        dice = 2 * np.count_nonzero(found & true) / sum(counts) if any(counts) else 1.0
        return {
            "dice": float(dice),
            "volume": float(counts[0] * voxel),
            "reference_volume": float(counts[1] * voxel),
        }

    def _ssim(self, data: np.ndarray, kept: np.ndarray) -> float:
        """The mean over the windows that fit in the volume and are centred on a kept voxel."""
        size = prod(self.window)

        def similarities(box: Box) -> np.ndarray:
            low, span = np.float32(self.low), np.float32(self.range)
            x, y = ((v[box] - low) / span for v in (data, self.reference.data))
            sides = zip(x.shape, self.window, strict=True)
            window = partial(separable.apply, [_moving_mean(n, w) for n, w in sides])
            return ssim_map(x, y, window, size / max(size - 1, 1), self.low / self.range)

        total, count = _summed(similarities, kept, self.window)
        if not count:
            raise InputError(
                "the mask lies wholly in the border that SSIM leaves out; drop ssim from --metrics"
            )
        return total / count

    def _fsim(self, data: np.ndarray, kept: np.ndarray) -> float:
        """The mean over the axial slices in which the reference is not constant."""
        from mrsr.evaluate.fsim import fsim

        turn = Orientation.nearest(self.reference.grid.affine)
        stacks = [turn.data(x) for x in (data, self.reference.data, kept)]
        # A lone slice is taken in its own plane.
        across = stacks[0].shape.index(1) if 1 in stacks[0].shape[:3] else 2
        stacks = [np.moveaxis(x, [a for a in range(3) if a != across], [-2, -1]) for x in stacks]

        def score(index: tuple[int, ...]) -> float | None:
            x, y, inside = (stack[index] for stack in stacks)
            if not (np.ptp(y) and inside.any()):
                return None
            return fsim(255 * ((x - self.low) / self.range), 255 * ((y - self.low) / self.range), inside)

        scores = [s for s in parallel.each(score, np.ndindex(stacks[0].shape[:-2])) if s is not None]
        if not scores:
            raise InputError("no slice has a feature for FSIM to compare; drop fsim from --metrics")
        return float(np.mean(scores))


def _as_mask(volume: Volume) -> np.ndarray:
    """In a mask, NaN means outside."""
    return volume.data if volume.missing is None else np.where(volume.missing, 0, volume.data)


def _boxes(shape: Sequence[int], window: Sequence[int]) -> Iterator[Box]:
    """Cover each frame so that every place of the window lies in one box."""
    sides = zip(shape, window, strict=False)
    spans = [[slice(i, i + SIDE + w - 1) for i in range(0, n - w + 1, SIDE)] for n, w in sides]
    return product(*spans, *map(range, shape[3:]))


def _summed(
    values: Callable[[Box], np.ndarray], kept: np.ndarray, window: Sequence[int]
) -> tuple[float, int]:
    """The sum and the number of the `values` of windows that are centred on a kept voxel."""
    centres = tuple(slice(w // 2, -(w // 2) or None) for w in window)

    def part(box: Box) -> tuple[float, int]:
        found, inside = values(box), kept[box][centres]
        count = int(np.count_nonzero(inside))
        return float((found if count == inside.size else found[inside]).sum(dtype=np.float64)), count

    totals, counts = zip(*parallel.each(part, _boxes(kept.shape, window)), strict=True)
    return sum(totals), sum(counts)


@cache
def _moving_mean(length: int, width: int) -> np.ndarray:
    offsets = np.arange(length) - np.arange(length - width + 1)[:, None]
    return ((offsets >= 0) & (offsets < width)) / width
