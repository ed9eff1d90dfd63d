"""A volume in; the restored volume and the standard deviation of each of its voxels out."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from tqdm import tqdm

from mrsr.estimation.acquisition import Overrides
from mrsr.image.acquisition import AcquisitionParameters
from mrsr.image.grid import Grid
from mrsr.image.intensity import Scale
from mrsr.image.volume import Volume
from mrsr.physics.inverse_problem import InverseProblem
from mrsr.tasks.upsample import Upsampler
from mrsr.utils import moments
from mrsr.utils.errors import InputError

log = logging.getLogger(__name__)

STRENGTHS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)  # the first paper's dropout rates and noise levels
SAMPLING_COPIES = 6  # of the output, while passes are summed
ROUNDING = 1e-12  # a mean variance under this, on the unit intensity scale, is float32's


class UncertaintyEstimator:
    """With no `method`, takes the best of those that the model allows."""

    def __init__(
        self, upsampler: Upsampler, method: str | None, strengths: Sequence[float] = STRENGTHS, seed: int = 0
    ) -> None:
        self.upsampler, self.strengths, self.seed = upsampler, strengths, seed
        # Any solver but a network's is a plain function.
        self.model: Any = upsampler.solver if hasattr(upsampler.solver, "network") else None
        allowed = ["predicted"] if self.model and self.model.network.predicts_error() else []
        allowed += ["flips", "dropout", "noise"] if self.model and self.model.network.sites() else ["flips"]
        self.method = method or allowed[0]
        if self.method not in allowed:
            raise InputError(
                f"{upsampler.model} has no {method} uncertainty; use --method {' or '.join(allowed)}"
            )

    def __call__(
        self, volume: Volume, target: Grid, overrides: Overrides | None = None
    ) -> tuple[Volume, Volume]:
        """Return the standard deviation, and the volume that `Upsampler` gives."""
        if target.matches(volume.grid):
            image = self.upsampler(volume, target, overrides)
            deviation = replace(image, data=np.zeros_like(image.data))
        else:
            copies = 1 if self.method == "predicted" else SAMPLING_COPIES
            acquisitions, provenance = self.upsampler.prepare(volume, target, overrides, 2, copies)
            image, deviation = volume.map_several(
                lambda scan: self._frame(scan, volume.grid, target, next(acquisitions)), target, provenance
            )
        return deviation.noting(command="uncertainty", method=self.method), image

    def _frame(
        self, scan: np.ndarray, source: Grid, target: Grid, parameters: AcquisitionParameters | None
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.method == "flips" or parameters is None:
            return self._flips(scan, source, target, parameters)
        from mrsr.neural.inference import uncertainty

        problem = InverseProblem(scan, source, target, parameters)
        given = self.model, problem.scan, problem.operator
        if not problem.operator.sampled_axes:
            image, deviation = problem.scan, np.zeros_like(problem.scan)
        elif self.method == "predicted":
            image, deviation = uncertainty.predicted(*given)
        else:
            image, deviation = uncertainty.perturbed(
                *given, self.method, self._bar(self.strengths), self.seed
            )
        return problem.image(image), problem.deviation(deviation)

    def _flips(
        self, scan: np.ndarray, source: Grid, target: Grid, parameters: AcquisitionParameters | None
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
        return tqdm(passes, unit="pass", leave=False, disable=self.upsampler.runtime.quiet or None)
