"""A volume in; the restored volume and the standard deviation of each of its voxels out."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from mrsr import registry
from mrsr.estimation.acquisition import Overrides
from mrsr.estimation.content import Content
from mrsr.image.acquisition import SMOOTH, AcquisitionParameters, Profile
from mrsr.image.grid import Grid
from mrsr.image.intensity import Scale
from mrsr.image.volume import Volume
from mrsr.physics.inverse_problem import InverseProblem
from mrsr.tasks import heavy_noise
from mrsr.tasks.upsample import GUIDED_COPIES, Named, Upsampler, posed
from mrsr.utils import moments
from mrsr.utils.errors import InputError
from mrsr.utils.progress import bar

if TYPE_CHECKING:
    from mrsr.tasks.guidance import Guide

log = logging.getLogger(__name__)

STRENGTHS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)  # the first paper's dropout rates and noise levels
SAMPLING_COPIES = 6  # of the output, while passes are summed
ROUNDING = 1e-12  # a mean variance under this, on the unit intensity scale, is float32's


class UncertaintyEstimator:
    """`predicted` serves every model: one that cannot predict its own error borrows the default network's.

    If that network's output is the mean of what the truth may be, and its map the deviation, then any other
    image's expected squared error is that variance plus the squared difference between the two.
    """

    def __init__(
        self, upsampler: Upsampler, method: str | None, strengths: Sequence[float] = STRENGTHS, seed: int = 0
    ) -> None:
        self.upsampler, self.strengths, self.seed = upsampler, strengths, seed
        self.model: Any = upsampler.learnt
        allowed = [
            "predicted",
            "flips",
            *["dropout", "noise"] * bool(self.model and self.model.network.sites()),
        ]
        self.method = method or allowed[0]
        if self.method not in allowed:
            raise InputError(
                f"{upsampler.model} has no {method} uncertainty; use --method {' or '.join(allowed)}"
            )
        if self.method == "predicted" and not (self.model and self.model.network.predicts_error()):
            from mrsr.neural.inference.super_resolution import SuperResolutionNetwork

            self.model = SuperResolutionNetwork(
                registry.locate(registry.DEFAULT), upsampler.runtime, upsampler.budget
            )

    def __call__(
        self, volume: Volume, target: Grid, overrides: Overrides, guide: Named | None = None
    ) -> tuple[Volume, Volume]:
        """Return the standard deviation, and the volume that `Upsampler` gives."""
        content = Content.from_volume(volume, overrides.kind, overrides.named_kind)
        content.check_intensities(labels_too=True)
        if target.matches(volume.grid):
            image = self.upsampler(volume, target, overrides)
            deviation = replace(image, data=np.zeros_like(image.data))
        else:
            self.upsampler.reserve(
                volume,
                target,
                2,
                (2 if self.method == "predicted" else SAMPLING_COPIES) + GUIDED_COPIES * bool(guide),
            )
            standard, acquisitions, provenance = self.upsampler.prepare(content, overrides)
            aligned = self.upsampler.aligned(guide, standard)
            image, deviation = standard.map_several(
                lambda scan: self._frame(scan, volume.grid, target, next(acquisitions), aligned),
                target,
                provenance,
            )
            image, deviation = content.restored(image), content.masked(deviation, 0)
        return deviation.noting(command="uncertainty", method=self.method), image

    def _frame(
        self,
        scan: np.ndarray,
        source: Grid,
        target: Grid,
        parameters: AcquisitionParameters,
        guide: Guide | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        # A smooth scan is only interpolated, but it may be a blurred one, and the map must allow for that.
        blurred = replace(
            parameters, profiles=tuple(Profile("box") if p == SMOOTH else p for p in parameters.profiles)
        )
        same = blurred == parameters and (self.method == "flips" or self.model is self.upsampler.solver)
        if self.method == "flips":
            estimate, deviation = self._flips(scan, source, target, blurred)
        else:
            estimate, deviation = self._network(posed(scan, source, target, blurred), guide if same else None)
        if self.method == "predicted" and parameters.removed:
            np.hypot(deviation, np.float32(heavy_noise.error(parameters)), out=deviation)
        if same:
            return estimate, deviation
        image = self.upsampler.frame(scan, source, target, parameters, guide=guide)
        if self.method == "predicted":
            np.hypot(deviation, np.subtract(estimate, image, out=estimate), out=deviation)
        return image, deviation

    def _network(self, problem: InverseProblem, guide: Guide | None) -> tuple[np.ndarray, np.ndarray]:
        from mrsr.neural.inference import uncertainty

        given = self.model, problem.scan, problem.operator
        if not problem.operator.sampled_axes:
            image, deviation = problem.scan, np.zeros_like(problem.scan)
        elif self.method == "predicted":
            image, deviation = uncertainty.predicted(*given)
        else:
            image, deviation = uncertainty.perturbed(
                *given, self.method, self._bar(self.strengths), self.seed
            )
        return problem.image(self.upsampler.guided(image, problem, guide)), problem.deviation(deviation)

    def _flips(
        self, scan: np.ndarray, source: Grid, target: Grid, parameters: AcquisitionParameters
    ) -> tuple[np.ndarray, np.ndarray]:
        """Mirror the world eight ways, which mirrors what a solver sees and leaves the output in place.

        A network with tied kernels treats mirror images alike, so each is also moved against its pooling.
        """
        rng, span = np.random.default_rng(self.seed), np.float32(Scale.from_data(scan).span)
        last: list[np.ndarray] = []

        def mirrored(signs: tuple[int, ...]) -> np.ndarray:
            shift = rng.integers(4 if -1 in signs else 1, size=3).tolist()
            solver = self.model and partial(self.model, shift=shift)
            grids = (Grid(grid.shape, np.diag([*signs, 1]) @ grid.affine) for grid in (source, target))
            last[:] = [self.upsampler.frame(scan, next(grids), next(grids), parameters, solver)]
            return last[0] / span

        # The last of them mirrors nothing.
        deviation = moments.deviation(map(mirrored, self._bar(list(product((-1, 1), repeat=3)))))
        if np.square(deviation).mean() < ROUNDING:
            log.warning(
                "%s treats mirror images alike, so this map is only rounding and says nothing of its error",
                self.upsampler.model,
            )
        return last[0], deviation * span

    def _bar(self, passes: Sequence[Any]) -> Iterable[Any]:
        return bar(passes, unit="pass", quiet=self.upsampler.runtime.quiet)
