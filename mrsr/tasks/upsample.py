"""A model's name and a volume in, a finer volume out."""

import importlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from math import hypot, prod
from typing import TYPE_CHECKING

import numpy as np

from mrsr import registry
from mrsr.estimation import acquisition, noise, wild_air
from mrsr.estimation.acquisition import KSPACE, Overrides
from mrsr.estimation.content import Content
from mrsr.image import labels, output_grid, resampling
from mrsr.image.acquisition import SMOOTH, UNFILTERED_KINDS, AcquisitionParameters, Origin
from mrsr.image.grid import Grid
from mrsr.image.intensity import Scale
from mrsr.image.kind import Kind
from mrsr.image.orientation import Orientation
from mrsr.image.provenance import Provenance, RecordedAcquisition
from mrsr.image.quality import Quality, sample
from mrsr.image.volume import Volume
from mrsr.physics import inverse_problem
from mrsr.physics.inverse_problem import InverseProblem, Solver
from mrsr.physics.operators import SeparableOperator
from mrsr.tasks import heavy_noise
from mrsr.tasks.denoise import Denoiser
from mrsr.utils.resources import Budget
from mrsr.utils.runtime import Runtime

if TYPE_CHECKING:
    from mrsr.neural.guidance.inference import GuidanceNetwork
    from mrsr.neural.inference.super_resolution import SuperResolutionNetwork
    from mrsr.tasks.guidance import Guide

Named = tuple[Volume, str]  # a guide, and its name for messages
GUIDED_COPIES = 9  # of the output
SMALL = 28**3  # voxels: in fewer, and with no fine slices to go by, anatomy passes for noise
# Held at once beside the input and the output, unless a solver says otherwise.
INPUT_COPIES, WORKING_COPIES = 5, 1
UNFAMILIAR = AcquisitionParameters((SMOOTH,) * 3, 0.0, Origin.VOXELS, unfamiliar=True)


class Upsampler:
    """Loads a model once, to restore any number of scans."""

    def __init__(self, model: str = registry.DEFAULT, runtime: Runtime | None = None) -> None:
        self.model, self.runtime, self.copies = model, runtime or Runtime(), WORKING_COPIES
        self.budget = Budget(self.runtime.max_memory)
        self.provenance = Provenance("infer", model)
        self.solver: Solver = _wiener
        self.learnt: SuperResolutionNetwork | None = None  # the solver, if that is a network
        if model in registry.SOLVERS:
            module = importlib.import_module(registry.SOLVERS[model])
            self.solver, self.copies = partial(module.solve, quiet=self.runtime.quiet), module.COPIES
        elif model not in registry.LINEAR:
            path = registry.locate(model)
            from mrsr.neural.inference import super_resolution

            self.solver = self.learnt = super_resolution.SuperResolutionNetwork(
                path, self.runtime, self.budget
            )
            self.provenance = Provenance("infer", *registry.identity(model))

    def __call__(
        self,
        volume: Volume,
        target: Grid | None = None,
        overrides: Overrides | None = None,
        guide: Named | None = None,
    ) -> Volume:
        """Restore `volume` on `target`: by default, at 1 mm on every axis coarser than 1.1 mm."""
        target, overrides = target or output_grid.default(volume.grid), overrides or Overrides()
        content = Content.from_volume(volume, overrides.kind, overrides.named_kind)
        provenance = self._begun(content)
        if target.matches(volume.grid):
            return _unchanged(content, target, overrides, provenance)
        content.check_intensities()
        if content.kind is Kind.LABELS:
            self.reserve(volume, target, copies=labels.COPIES)
            return labels.onto(volume, target, provenance)
        if self.model in registry.INTERPOLATORS:
            self.reserve(volume, target, copies=1)
            interpolated = partial(_interpolated, source=volume.grid, target=target, method=self.model)
            return content.restored(
                content.continued(content.standard()).map(interpolated, target, provenance)
            )
        self.reserve(volume, target, copies=GUIDED_COPIES if guide else 0)
        standard, acquisitions, provenance = self.prepare(content, overrides)
        aligned = self.aligned(guide, standard)
        found: list[Quality] = []  # of each frame so far

        def restore(scan: np.ndarray) -> np.ndarray:
            measured = len(found) == standard.first_filled
            image, quality = self._restored(
                scan, volume.grid, target, next(acquisitions), None, aligned, measured
            )
            found.append(quality)
            return image

        result = content.restored(standard.map(restore, target, provenance))
        return _with_figures(result, found[standard.first_filled])

    def reserve(self, volume: Volume, target: Grid, outputs: int = 1, copies: int = 0) -> None:
        """Check the job. `copies` are the volumes that the caller works in, beside its `outputs`."""
        output_grid.check(volume.grid, target)
        values = 2 * volume.data.size + (INPUT_COPIES - 1) * prod(volume.grid.shape)
        values += (outputs * len(volume.frames) + copies) * prod(target.shape)
        if self.model not in registry.INTERPOLATORS:
            values += inverse_problem.values(volume.grid, target, self.copies)
        self.budget.reserve(values)

    def prepare(
        self, content: Content, overrides: Overrides
    ) -> tuple[Volume, Iterator[AcquisitionParameters], Provenance]:
        """Return the volume to restore, how each of its frames was acquired, and the output's provenance."""
        # The estimators know a mask by its zeros.
        masked = content.standard()
        parameters = acquisition.resolve(masked, overrides)
        # The volumes of a series share their profiles, but not their noise.
        levels = [
            parameters.noise
            if number == masked.first_filled or not parameters.noise or overrides.sigma
            else noise.level(scan, masked.grid)
            for number, scan in enumerate(masked.frames)
        ]
        if parameters.origin is not Origin.OPTIONS:
            parameters = UNFAMILIAR if _is_unfamiliar(levels, masked, content) else self._suited(parameters)
        fitted = content.kind is not Kind.MAGNITUDE
        parameters = replace(parameters, rician=not fitted, fitted=fitted)
        first = masked.frames[masked.first_filled]
        bright = Scale.from_data(first[sample(first.shape)]).bright
        provenance = replace(
            self._begun(content),
            quality=Quality(100 * parameters.noise / bright or None),
            acquisition=RecordedAcquisition(parameters.profiles, parameters.noise),
            assumed_from=parameters.origin,
            bands=parameters.bands if min(parameters.bands) < 1 else None,
        )
        each = [parameters if parameters.unfamiliar else replace(parameters, noise=n) for n in levels]
        size = prod(masked.grid.shape)
        denoises = self.learnt and content.kind is not Kind.SIGNED and size > noise.MIN_SIDE**3
        if denoises and (noisy := heavy_noise.found_in(masked, each)):
            denoise = partial(
                self.denoiser,
                sigma=overrides.sigma,
                model=None,
                overrides=Overrides(kind=content.kind, perfusion=overrides.perfusion),
            )
            masked, each, misfit = heavy_noise.reduced(masked, each, noisy, denoise)
            provenance = provenance.measuring(misfit_percent=misfit)
        elif overrides.sigma is None and masked.grid.thick_axis is None and size < SMALL:
            each = [replace(parameters, noise=acquisition.recorded(masked).noise)] * len(each)
        return content.continued(masked), iter(each), provenance

    def _begun(self, content: Content) -> Provenance:
        voxel = tuple(content.volume.grid.voxel.round(3).tolist())
        return replace(self.provenance, kind=content.kind, source_voxel=voxel)

    def _suited(self, parameters: AcquisitionParameters) -> AcquisitionParameters:
        """The acquisition as this model had best take it."""
        if self.model == "wiener":
            return _for_linear(parameters)
        return _for_blind(parameters) if self.learnt and not self.learnt.network.informed else parameters

    @cached_property
    def denoiser(self) -> Denoiser:
        return Denoiser(registry.DENOISER, self.runtime, 1, thorough=True)

    def frame(
        self,
        scan: np.ndarray,
        source: Grid,
        target: Grid,
        parameters: AcquisitionParameters,
        solver: Solver | None = None,
        guide: Guide | None = None,
    ) -> np.ndarray:
        """Restore one 3D scan, with another `solver` than the model's if given."""
        return self._restored(scan, source, target, parameters, solver, guide, measured=False)[0]

    def _restored(
        self,
        scan: np.ndarray,
        source: Grid,
        target: Grid,
        parameters: AcquisitionParameters,
        solver: Solver | None,
        guide: Guide | None,
        measured: bool,
    ) -> tuple[np.ndarray, Quality]:
        """The same, with its misfit and error if it is `measured` and was more than interpolated."""
        if self.model in registry.INTERPOLATORS:
            return _interpolated(scan, source, target, self.model), Quality()
        if parameters.unfamiliar:
            return _interpolated(scan, source, target, "spline"), Quality()
        problem = posed(scan, source, target, parameters)
        if not problem.operator.sampled_axes:
            return problem.image(problem.scan), Quality()
        if measured and self.learnt:
            solution, error = self.learnt.with_typical_error(problem.scan, problem.operator)
        else:
            solution, error = (solver or self.solver)(problem.scan, problem.operator), None
        solution = self.guided(solution, problem, guide)
        misfit = problem.misfit(solution) if measured else None
        error = error and hypot(error, heavy_noise.error(parameters) / problem.scale.span)
        return problem.image(solution), Quality(None, problem.percent(misfit), problem.percent(error))

    def aligned(self, guide: Named | None, scan: Volume) -> Guide | None:
        if guide is None:
            return None
        from mrsr.tasks.guidance import Guide  # only now, since SimpleITK is slow to load

        return Guide(*guide, scan, self._gate)

    @cached_property
    def _gate(self) -> GuidanceNetwork:
        from mrsr.neural.guidance.inference import GuidanceNetwork

        return GuidanceNetwork(self.runtime, self.budget)

    def guided(self, solution: np.ndarray, problem: InverseProblem, guide: Guide | None) -> np.ndarray:
        if guide and problem.operator.sampled_axes:
            guide.improve(solution, problem.scan, problem.operator)
        return solution


def posed(scan: np.ndarray, source: Grid, target: Grid, parameters: AcquisitionParameters) -> InverseProblem:
    turn = Orientation.thickest_last(source)
    wild = wild_air.region(turn.data(scan)) if parameters.fitted else None
    return InverseProblem(scan, source, target, parameters, None if wild is None else turn.inverse.data(wild))


def _interpolated(scan: np.ndarray, source: Grid, target: Grid, method: str) -> np.ndarray:
    """It reaches no further past the scan than a solver's image does."""
    image, reached = resampling.onto(scan, source, target, method), inverse_problem.reached(source, target)
    return image if reached is None else image * reached


def _wiener(scan: np.ndarray, operator: SeparableOperator) -> np.ndarray:
    """The operator's ridge suits a first estimate that a network will sharpen. Alone, it would blur."""
    return replace(operator, noise=operator.noise / 2).wiener(scan)


def _for_linear(parameters: AcquisitionParameters) -> AcquisitionParameters:
    """A linear method only interpolates an axis that has no blur to undo, and cannot go past a band."""
    pairs = zip(parameters.profiles, parameters.bands, strict=True)
    profiles = tuple(SMOOTH if p.kind in UNFILTERED_KINDS or band < 1 else p for p, band in pairs)
    if parameters.origin is Origin.VOXELS and parameters.profiles.count(SMOOTH) == 2:
        profiles = (SMOOTH,) * 3
    return AcquisitionParameters(profiles, parameters.noise, parameters.origin)


def _for_blind(parameters: AcquisitionParameters) -> AcquisitionParameters:
    """A network that is not told the profiles would take point samples' soft first estimate for a blur."""
    profiles = tuple(KSPACE if p.kind in UNFILTERED_KINDS else p for p in parameters.profiles)
    return replace(parameters, profiles=profiles)


def _is_unfamiliar(levels: list[float], volume: Volume, content: Content) -> bool:
    """A t-map's noise is a part of what it says, and a CT's bone would ring through its soft tissue."""
    return content.kind is Kind.SIGNED and (
        content.is_ct
        or (
            not acquisition.recorded(volume).noise
            and any(map(heavy_noise.is_in, volume.frames, levels, strict=True))
        )
    )


def _with_figures(result: Volume, solved: Quality) -> Volume:
    """Put the solver's figures on record. Any misfit already there is what denoising first took away."""
    assert result.provenance and result.provenance.quality
    if solved.misfit_percent is None:
        return result
    # What was then given back, the solver has taken away again.
    misfit = max(solved.misfit_percent, result.provenance.quality.misfit_percent or 0)
    return result.measuring(misfit_percent=misfit, error_percent=solved.error_percent)


def _unchanged(content: Content, target: Grid, overrides: Overrides, provenance: Provenance) -> Volume:
    volume = content.volume
    if content.kind is Kind.LABELS:
        return labels.onto(volume, target, replace(provenance, unchanged=True))
    provenance = acquisition.carried(
        provenance, content.standard(), overrides, acquisition.recorded(volume).noise
    )
    result = replace(volume, grid=target, provenance=provenance).noting(unchanged=True)
    return (
        content.masked(replace(result, data=volume.data.copy()), np.nan)
        if np.isnan(content.background)
        else result
    )
