"""A method's name and a volume in, the volume without its noise out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import prod
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from mrsr import registry
from mrsr.estimation import acquisition, coils, noise
from mrsr.estimation.acquisition import Overrides
from mrsr.estimation.content import Content
from mrsr.image.grid import Grid
from mrsr.image.intensity import Normalised, Scale
from mrsr.image.kind import Kind
from mrsr.image.orientation import Orientation
from mrsr.image.provenance import Provenance
from mrsr.image.quality import Quality
from mrsr.image.volume import Volume, frames
from mrsr.physics.noise import remove_bias
from mrsr.tasks import pooling
from mrsr.utils.errors import InputError
from mrsr.utils.resources import Budget
from mrsr.utils.runtime import Runtime

# Takes a scan on the unit intensity scale, its noise if known, and whether that is Rician.
# Returns the denoised scan, and the noise that it assumed. It may write over the scan.
Method = Callable[[np.ndarray, float | None, bool], tuple[np.ndarray, float]]

# Large voxels hold anatomy as fine as noise. Each pair is the ends of a ramp: in mm, or in bright tissue.
# Detail is given back as the longest side grows, until noise swamps it.
THICK, HEAVY = (1.5, 3.0), (0.04, 0.08)
# As the shortest side grows, faint noise is only partly removed.
COARSE, FAINT = (1.2, 1.8), (0.02, 0.05)
WEAKEST = 0.3  # of the network's correction


class Denoised(NamedTuple):
    volume: Volume
    noise_map: Volume | None  # 3D, even of a series


class _Noise(NamedTuple):
    """What was found in some volumes, in the scan's units."""

    level: float
    map: np.ndarray | None


class Denoiser:
    """Loads a method once, to denoise any number of scans. The caller will hold `outputs` of each.

    A network pools the volumes of a series, unless they are to be denoised `apart`. In large voxels it leaves
    some noise so as to take no anatomy, unless it is to be `thorough`.
    """

    def __init__(
        self, method: str, runtime: Runtime, outputs: int, apart: bool = False, thorough: bool = False
    ) -> None:
        self.runtime, self.outputs = runtime, outputs
        self.budget = Budget(self.runtime.max_memory)
        self.provenance = Provenance("denoise", method)
        self.method: Method
        self.mapping: Callable[[np.ndarray], np.ndarray] | None = None  # None if it knows only one level
        self.copies = 2  # of a volume, held beside the input and the output
        self.pools = not apart and method not in registry.PATCH_PCA
        self.spares = not thorough and method not in registry.PATCH_PCA
        if method in registry.PATCH_PCA:
            from mrsr.classical import patch_pca

            self.copies = patch_pca.COPIES
            self.method = partial(resolve_name(registry.PATCH_PCA[method]), quiet=self.runtime.quiet)
        else:
            path = registry.locate(method, "denoise")
            from mrsr.neural.inference.denoising import DenoisingNetwork

            self.method = network = DenoisingNetwork(path, self.runtime, self.budget)
            self.mapping = network.noise_map
            self.provenance = Provenance("denoise", *registry.identity(method))

    def __call__(
        self, volume: Volume, sigma: float | None, model: str | None, overrides: Overrides
    ) -> Volume:
        """`sigma` is in the scan's units. The noise `model` is Rician if the scan is a magnitude image."""
        return self.run(volume, sigma, model, overrides, False).volume

    def run(
        self, volume: Volume, sigma: float | None, model: str | None, overrides: Overrides, mapped: bool
    ) -> Denoised:
        """The same, with a map of the noise if `mapped`."""
        pools = self.pools and len(volume.frames) > 1
        beside = (self.copies + 2 * mapped) * prod(volume.grid.shape)
        beside += pooling.values(volume.data.shape) if pools else 0
        self.budget.reserve(beside + (1 + self.outputs) * volume.data.size)
        content = Content.from_volume(volume, overrides.kind, overrides.named_kind)
        content.check_intensities(labels_too=True)
        volume = content.standard()
        if sigma and 0 < (spread := np.ptp(volume.data)) < sigma:
            raise InputError(
                f"sigma {sigma:g} exceeds the scan's whole range, {spread:g}; give it in those units"
            )
        if content.kind is not Kind.MAGNITUDE:
            model = model or "gaussian"
        provenance = acquisition.carried(self.provenance, volume, overrides, 0.0)
        data, pooled, found = self._volumes(volume, sigma, model, pools, mapped, overrides.perfusion)
        first, denoised = volume.frames[volume.first_filled], frames(data)[volume.first_filled]
        provenance = replace(provenance, quality=Quality.of_denoising(first, denoised, found.level))
        clean = content.restored(replace(volume, data=data, provenance=provenance, missing=None))
        clean = clean.noting(kind=content.kind, sigma=found.level, pooled=pooled or None)
        if found.map is None:
            return Denoised(clean, None)
        if content.mask is not None:
            found.map[content.mask.reshape(*volume.grid.shape, -1).all(3)] = 0
        noise_map = replace(clean, data=found.map).noting(noise_map=True, acquisition=None, known_from=None)
        return Denoised(clean, noise_map)

    def _volumes(
        self,
        volume: Volume,
        sigma: float | None,
        model: str | None,
        pools: bool,
        mapped: bool,
        perfusion: bool,
    ) -> tuple[np.ndarray, int, _Noise]:
        """Return the denoised voxels, how many volumes were pooled, and their noise."""
        if volume.data.ndim == 3:
            data, found = self._alone(volume.data, volume.grid, sigma, model, mapped)
            return data, 0, found
        data, scans = np.empty(volume.data.shape, np.float32, order="F"), volume.frames
        members, together = self._together(volume, data, sigma, model, perfusion) if pools else ([], None)
        levels, total = [], np.zeros(volume.grid.shape if mapped else (), np.float32)
        for number in sorted({*range(len(scans))} - {*members}):
            data[..., number], found = self._alone(scans[number], volume.grid, sigma, model, mapped)
            levels.append(found.level)
            total += 0 if found.map is None else found.map / len(scans)
        level, noise_map = together or (float(np.median(levels)), total)
        return data, len(members), _Noise(level, noise_map if mapped else None)

    def _alone(
        self, scan: np.ndarray, grid: Grid, sigma: float | None, model: str | None, mapped: bool
    ) -> tuple[np.ndarray, _Noise]:
        turn = Orientation.thickest_last(grid)
        many = (
            coils.from_air(turn.data(scan), lambda: sigma or noise.level(scan, grid)) if not model else None
        )
        normalised = Normalised.from_scan(turn.data(scan))
        unit, scale = normalised.data, normalised.scale
        levels = self.mapping(unit) * scale.span if mapped and self.mapping and not sigma else None
        rician = not many and _is_rician(model, scale)
        image, level = self.method(unit, sigma and min(max(sigma / scale.span, 1e-6), 1), rician)
        if normalised.excess is not None:
            np.copyto(image, scale.to_unit(turn.data(scan)), where=normalised.excess != 0)
        image, level = scale.from_unit(image), level * scale.span
        if self.spares and not sigma:
            _spare_anatomy(image, turn.data(scan), grid, level, scale, rician)
        if many:
            remove_bias(image, many.sigma, many.number)
        if mapped and levels is None:
            levels = np.full(image.shape, level, np.float32)
        return turn.inverse.data(image), _Noise(
            level, levels if levels is None else turn.inverse.data(levels)
        )

    def _together(
        self, volume: Volume, out: np.ndarray, sigma: float | None, model: str | None, perfusion: bool
    ) -> tuple[list[int], _Noise | None]:
        """Denoise into `out` those volumes that can be pooled. Return their numbers and their noise."""
        members, alone = pooling.members(volume.data, volume.grid)
        if len(members) < 2:
            return [], None
        turn, scans = Orientation.thickest_last(volume.grid), volume.frames
        # They are gathered at the front of the output, so that there is no third copy of the series.
        for place, number in enumerate(members):
            out[..., place] = scans[number]
        series = turn.data(out[..., : len(members)])
        many = None if model else coils.from_air(series[..., -1], lambda: sigma or alone)
        count = many.number if many else 1 if _is_rician(model, Scale.from_data(scans[members[0]])) else None
        if (found := pooling.measure(series, alone, sigma, count)) is None:
            return [], None
        pooling.to_noise(series, found, lambda unit, level: self.method(unit, level, False)[0], perfusion)
        for place, number in enumerate(members):
            np.subtract(scans[number], out[..., place], out=out[..., place])
        levels = found.map()
        if count:
            for frame in frames(series):
                remove_bias(frame, levels, count)
        for place, number in reversed(list(enumerate(members))):
            out[..., number] = out[..., place]
        return members, _Noise(found.typical, turn.inverse.data(levels))


def _spare_anatomy(
    image: np.ndarray, scan: np.ndarray, grid: Grid, sigma: float, scale: Scale, rician: bool
) -> None:
    """Take back, in `image`, the part of a network's correction that may be anatomy."""

    def rise(value: float, ends: tuple[float, float]) -> float:
        return float(np.interp(value, ends, (0, 1)))

    level = sigma / scale.span
    if share := rise(grid.voxel.max(), THICK) * (1 - rise(level, HEAVY)):
        from mrsr.classical import sparing  # only now, since every scan would wait for scipy

        sparing.give_back(image, scan, sigma, rician, share)
    if doubt := rise(grid.voxel.min(), COARSE) * (1 - rise(level, FAINT)):
        image -= scan
        image *= 1 - doubt * (1 - WEAKEST)
        image += scan


def _is_rician(model: str | None, scale: Scale) -> bool:
    """Unless told, a magnitude image's noise is, if its air lies at zero."""
    return model == "rician" if model else not scale.floor
