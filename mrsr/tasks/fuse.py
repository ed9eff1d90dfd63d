"""Several stacks of slices in, one sharp volume out."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from mrsr import registry
from mrsr.estimation import acquisition, noise, wild_air
from mrsr.estimation.acquisition import KSPACE, REAL_SLICES, Overrides
from mrsr.estimation.content import Content
from mrsr.image import background, output_grid, resampling
from mrsr.image.acquisition import SLICE_KINDS, SMOOTH, AcquisitionParameters, Origin, Profile
from mrsr.image.grid import Grid
from mrsr.image.intensity import CEILING, Normalised, Scale, is_magnitude, without_outliers
from mrsr.image.kind import Kind
from mrsr.image.orientation import Orientation
from mrsr.image.provenance import Provenance
from mrsr.image.volume import Volume
from mrsr.physics.stack import Stack, field_of_view, unpadded
from mrsr.registration.intensity import levelled
from mrsr.tasks.upsample import Upsampler
from mrsr.utils.errors import InputError, concerning
from mrsr.utils.resources import SIMPLE_ITK
from mrsr.utils.runtime import Runtime

MIN_SLICES, MIN_PIXELS = 3, 12
THINNER = 4  # times a slice, that the default voxel is at most
# On the unit scale: a noisier stack is denoised first, and then taken to have this share of its noise.
HEAVY_NOISE, NOISE_LEFT = 0.08, 0.3
INPUT_COPIES = 8  # of the stacks, while they are prepared and aligned


@dataclass(frozen=True, eq=False)
class Source:
    """A stack as it was given. `name` is for messages; `mask` may be on any grid."""

    name: str
    volume: Volume
    overrides: Overrides
    mask: Volume | None = None


class Fuser:
    """Loads the networks once, to fuse any number of sessions."""

    def __init__(self, upsampler: Upsampler, motion: str, runtime: Runtime) -> None:
        from mrsr.neural.fusion.prior import Prior

        self.upsampler, self.motion, self.budget = upsampler, motion, upsampler.budget
        self.budget.keep("SimpleITK", SIMPLE_ITK)
        self.prior = Prior(registry.locate(registry.DENOISER), runtime, self.budget)
        weights = "".join(registry.identity(name)[1] for name in (upsampler.model, registry.DENOISER))
        model = f"{upsampler.model}+{registry.DENOISER}"
        self.provenance = Provenance("fuse", model, hashlib.sha256(weights.encode()).hexdigest())

    def __call__(
        self, sources: Sequence[Source], voxel: Sequence[float], like: Grid | None, with_deviation: bool
    ) -> list[Volume]:
        """Return the image of two or more stacks, then any map of its error.

        They are on the grid `like`, or else over all that the stacks cover.
        """
        from mrsr.neural.fusion import pipeline

        first = sources[0]
        order = _order(sources)
        held = INPUT_COPIES * sum(source.volume.data.size for source in sources)
        with concerning(first.name):
            self.budget.reserve(held)
        whole, scales, contents, assumed = zip(*(_stack(sources[n]) for n in order), strict=True)
        whole, spans = _on_one_scale(whole, scales, contents)
        natural = _voxel(whole)
        reduced = (stack.reduced(min([natural, *(like.voxel if like else voxel)])) for stack in whole)
        stacks = [replace(stack, noise=noise.level(stack.data, stack.grid)) for stack in reduced]

        def grids(placed: Sequence[Grid]) -> tuple[Grid, Grid]:
            """The output's, and the one to work on."""
            with concerning(first.name):
                target = like or _covering(first.volume.grid.with_voxel(voxel or natural), placed)
                low, high = _extent(placed, target)
                if (high < 0).any() or (low > np.subtract(target.shape, 1)).any():
                    raise InputError("it lies wholly outside the grid asked for; register the two first")
                working = pipeline.working_grid(stacks, target, (low, high))
                self.budget.reserve(held + pipeline.values(len(stacks), working) + 3 * prod(target.shape))
            return target, working

        if like is None:
            grids([stacks[0].grid])  # to refuse what is plainly too large before any work
        quiet = [self._quieter(stack, content.kind) for stack, content in zip(stacks, contents, strict=True)]
        placements, rows = pipeline.align(quiet, natural, self.motion, self.prior.device)
        target, working = grids([p.grid(s) for s, p in zip(stacks, placements, strict=True)])
        with concerning(first.name):
            fusion = pipeline.restore(quiet, placements, working, self._upsample, self.prior, with_deviation)

        for row, stack, span, weight in zip(rows, stacks, spans, fusion.weights.tolist(), strict=True):
            row["gain"] = float(f"{row['gain'] * span / spans[0]:.4g}")
            row |= {"noise_percent": round(100 * stack.noise, 2), "weight": round(weight, 3)}
        provenance = replace(
            self.provenance, kind=contents[0].kind, stacks=[rows[n] | assumed[n] for n in np.argsort(order)]
        )
        unit = _placed(fusion.image, working, target)
        _add_excess(unit, target, contents[0].standard(), scales[0])
        image, empty = Volume(unit, target, first.volume.header, provenance), unit == 0
        scales[0].from_unit(unit)[empty] = 0
        image = replace(contents[0], mask=None).restored(image)
        if contents[0].mask is not None:
            image.data[empty] = 0 if contents[0].saturated else contents[0].background
        if fusion.deviation is None:
            return [image]
        deviation = _placed(fusion.deviation, working, target) * np.float32(scales[0].span)
        return [image, replace(image, data=deviation).noting(method="fusion")]

    def _quieter(self, stack: Stack, kind: Kind) -> Stack:
        """Averaging very noisy stacks would leave their Rician bias."""
        if stack.noise <= HEAVY_NOISE:
            return stack
        clean = self.upsampler.denoiser(Volume(stack.data, stack.grid), None, None, Overrides(kind=kind))
        return replace(stack, data=clean.data, noise=NOISE_LEFT * stack.noise, rician=False)

    def _upsample(self, stack: Stack, grid: Grid) -> np.ndarray:
        band = 1 / stack.profile.relative_width if stack.profile.kind == "kspace" else 1
        profiles = (KSPACE, KSPACE, stack.profile if band == 1 else KSPACE)
        signed = not is_magnitude(stack.data)
        known = AcquisitionParameters(
            profiles,
            stack.noise,
            Origin.OPTIONS,
            (1, 1, band),
            rician=stack.rician and not signed,
            fitted=signed,
        )
        image = self.upsampler.frame(stack.data, stack.grid, grid, known)
        masked = background.region(stack.data == 0, stack.grid)
        return image * resampling.covered(~masked, stack.grid, grid) if masked.any() else image


def _stack(source: Source) -> tuple[Stack, Scale, Content, dict[str, str]]:
    """With its slices across the last axis, on the pixels that were measured. Its noise is yet to find."""
    volume, axis, overrides = source.volume, source.volume.grid.slice_axis, source.overrides
    turn = Orientation((*(a for a in range(3) if a != axis), axis), (False,) * 3)
    grid = turn.grid(volume.grid)
    with concerning(source.name):
        if volume.data.ndim > 3:
            raise InputError(f"it is a series of {len(volume.frames)} volumes; give one volume a stack")
        _check_size(grid, f"it is {volume.grid}")
        if not np.ptp(volume.data):
            raise InputError("it is blank; leave it out")
        content = Content.from_volume(volume, overrides.kind, overrides.named_kind)
        if content.kind is Kind.PHASE:
            raise InputError("it is a phase image, and fusing would ruin its wraps; give the magnitudes")
        if content.kind is Kind.LABELS:
            raise InputError("it holds labels, not a scan; leave it out, or give a mask by --mask")
        standard = content.standard()
        parameters = acquisition.resolve(standard, overrides)
        slices = turn.data(standard.data)
        rows, columns = field_of_view(slices)
        slices = slices[rows, columns]
        grid = grid.lattice(slices.shape, 1, (rows.start, columns.start, 0))
        _check_size(grid, f"all but {grid} of it is blank")
        mask = _beside_wild_air(slices) if source.mask is None else _mask(source.mask, grid)
    profile, bands = parameters.profiles[axis], np.take(parameters.bands, turn.order)
    if bands[2] < 1:
        profile = Profile("kspace", 1 / bands[2])
    elif profile == SMOOTH or (parameters.origin is Origin.VOXELS and profile.kind not in SLICE_KINDS):
        profile = Profile(REAL_SLICES)
    normalised = Normalised.from_scan(slices)
    measured = unpadded(slices, grid)
    # What has few zeros was padded, and not masked.
    kept = (
        (~background.region(slices == 0, grid)).astype(np.float32)
        if content.cut and measured is None
        else None
    )
    rician = content.kind is not Kind.MAP
    stack = Stack(source.name, normalised.data, grid, profile, 0, mask, measured, kept, rician)
    assumed = {"profile": str(profile), "assumed_from": str(parameters.origin)}
    return stack.reduced(grid.voxel[:2] / bands[:2]), normalised.scale, content, assumed


def _check_size(grid: Grid, found: str) -> None:
    if grid.shape[2] < MIN_SLICES or min(grid.shape[:2]) < MIN_PIXELS:
        raise InputError(f"{found}, and a stack needs {MIN_SLICES} slices of {MIN_PIXELS} pixels a side")


def _on_one_scale(
    stacks: Sequence[Stack], scales: Sequence[Scale], contents: Sequence[Content]
) -> tuple[tuple[Stack, ...], list[float]]:
    """Return the stacks with one zero and one sign, and what 1 then is in each one's own units."""
    if all(content.kind is not Kind.SIGNED for content in contents):
        return tuple(stacks), [scale.span for scale in scales]
    first, sign = stacks[0], contents[0].sign
    rest = [levelled(s, first, sign * c.sign) for s, c in zip(stacks[1:], contents[1:], strict=True)]
    matched, factors = zip((first, 1.0), *rest, strict=True)
    return matched, [scale.span / factor for scale, factor in zip(scales, factors, strict=True)]


def _mask(mask: Volume, grid: Grid) -> np.ndarray:
    if mask.data.ndim > 3:
        raise InputError("its mask is a series; give one volume")
    inside = resampling.onto((mask.data > 0).astype(np.float32), mask.grid, grid, "linear")
    if np.count_nonzero(inside > 0.5) < MIN_PIXELS**2:
        raise InputError("its mask is empty, or lies outside it; give a mask of the anatomy to align")
    return np.ascontiguousarray(inside)


def _beside_wild_air(slices: np.ndarray) -> np.ndarray | None:
    """A mask for an unmasked map, whose air is random in each stack."""
    tissue = wild_air.zeroed(slices)
    return None if tissue is slices else (tissue != 0).astype(np.float32)


def _voxel(stacks: Sequence[Stack]) -> float:
    """No finer than the finest pixel; nor than a part of the thinnest slice, unless that is above 1 mm."""
    pixel = min(stack.grid.voxel[:2].min() for stack in stacks)
    return float(max(pixel, min(min(stack.thickness for stack in stacks) / THINNER, output_grid.FINE)))


def _extent(grids: Sequence[Grid], within: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest of its indices that the grids' outer faces reach."""
    lows, highs = zip(*(grid.outline.extent_in(within) for grid in grids), strict=True)
    return np.stack(lows).min(axis=0), np.stack(highs).max(axis=0)


def _covering(grid: Grid, grids: Sequence[Grid]) -> Grid:
    low, high = _extent(grids, grid)
    first, last = np.ceil(low.round(2)), np.floor(high.round(2))
    return grid.lattice(np.maximum(last - first + 1, 1), 1, first)


def _placed(data: np.ndarray, working: Grid, target: Grid) -> np.ndarray:
    """Both grids are boxes of one lattice."""
    offset = np.rint(working.indices_in(target)[:3, 3]).astype(int)
    first, stop = np.maximum(offset, 0), np.minimum(offset + working.shape, target.shape)
    result = np.zeros(target.shape, np.float32)
    there, here = (tuple(map(slice, first - by, stop - by, strict=True)) for by in (0, offset))
    result[there] = data[here]
    return result


def _add_excess(unit: np.ndarray, target: Grid, first: Volume, scale: Scale) -> None:
    """Give very bright structures what the first stack shows above the ceiling. Lone spikes stay out."""
    if scale.to_unit(first.data.max(keepdims=True)) > CEILING:
        own = scale.to_unit(first.data)
        excess = (own - CEILING) * (without_outliers(own) >= CEILING)
        unit += resampling.onto(excess, first.grid, target, "spline").clip(0) * (unit != 0)


def _order(sources: Sequence[Source]) -> list[int]:
    """Sums round by their order, so the stacks after the first are put in one of their own.

    A copy is refused: it would vouch for its original, and its noise would seem to average out.
    """
    numbers: dict[bytes, int] = {}
    for number, source in enumerate(sources):
        digest = hashlib.sha256(source.volume.grid.affine.tobytes() + source.volume.data.tobytes()).digest()
        if (earlier := numbers.setdefault(digest, number)) != number:
            raise InputError(f"{source.name}: it is the same scan as {sources[earlier].name}; give each once")
    return [0, *(number for _, number in sorted(numbers.items()) if number)]
