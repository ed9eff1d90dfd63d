"""A model's name and a volume in, a finer volume out."""

import importlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from mrsr import registry
from mrsr.estimation import acquisition
from mrsr.estimation.acquisition import Overrides
from mrsr.image import output_grid, resampling
from mrsr.image.acquisition import AcquisitionParameters
from mrsr.image.grid import Grid
from mrsr.image.provenance import Provenance, RecordedAcquisition
from mrsr.image.volume import Volume
from mrsr.physics import inverse_problem
from mrsr.physics.inverse_problem import InverseProblem, Solver
from mrsr.utils.resources import Budget
from mrsr.utils.runtime import Runtime

# Held at once beside the input and the output, unless a solver says otherwise.
INPUT_COPIES, WORKING_COPIES = 4, 1


class Upsampler:
    """Loads a model once, to restore any number of scans."""

    def __init__(self, model: str = registry.DEFAULT, runtime: Runtime | None = None) -> None:
        self.model, self.runtime, self.copies = model, runtime or Runtime(), WORKING_COPIES
        self.budget = Budget(self.runtime.max_memory)
        self.provenance = Provenance("infer", model)
        self.solver: Solver = lambda scan, operator: operator.wiener(scan)
        if model in registry.SOLVERS:
            module = importlib.import_module(registry.SOLVERS[model])
            self.solver, self.copies = partial(module.solve, quiet=self.runtime.quiet), module.COPIES
        elif model not in registry.LINEAR:
            path = registry.locate(model)
            from mrsr.neural.inference.super_resolution import SuperResolutionNetwork

            self.solver = SuperResolutionNetwork(path, self.runtime, self.budget)
            self.provenance = Provenance("infer", *registry.identity(model))

    def __call__(
        self, volume: Volume, target: Grid | None = None, overrides: Overrides | None = None
    ) -> Volume:
        """Restore `volume` on `target`: by default, at 1 mm on every axis coarser than 1.1 mm."""
        target = target or output_grid.default(volume.grid)
        if target.matches(volume.grid):
            provenance = acquisition.carried(self.provenance, volume, overrides or Overrides())
            return replace(volume, grid=target, provenance=provenance).noting(unchanged=True)
        acquisitions, provenance = self.prepare(volume, target, overrides)
        return volume.map(
            lambda scan: self.frame(scan, volume.grid, target, next(acquisitions)), target, provenance
        )

    def prepare(
        self, volume: Volume, target: Grid, overrides: Overrides | None, outputs: int = 1, copies: int = 0
    ) -> tuple[Iterator[AcquisitionParameters | None], Provenance]:
        """Check the job. Return how each frame was acquired, and the output's record.

        `copies` are the volumes that the caller works in, beside its `outputs`.
        """
        output_grid.check(volume.grid, target)
        values = volume.data.size + INPUT_COPIES * prod(volume.grid.shape)
        values += (outputs * len(volume.frames) + copies) * prod(target.shape)
        if self.model in registry.INTERPOLATORS:
            self.budget.reserve(values + prod(target.shape))
            return iter([None] * len(volume.frames)), self.provenance
        self.budget.reserve(values + inverse_problem.values(volume.grid, target, self.copies))
        parameters = acquisition.resolve(volume, overrides or Overrides())
        provenance = replace(
            self.provenance, acquisition=RecordedAcquisition(parameters.profiles, parameters.noise)
        )
        if volume.data.ndim == 3:
            return iter([parameters]), provenance
        # The volumes of a series share their profiles, but not their noise.
        alone = (acquisition.resolve(replace(volume, data=scan), Overrides()) for scan in volume.frames)
        return (replace(parameters, noise=own.noise) for own in alone), provenance

    def frame(
        self,
        scan: np.ndarray,
        source: Grid,
        target: Grid,
        parameters: AcquisitionParameters | None,
        solver: Solver | None = None,
    ) -> np.ndarray:
        if parameters is None:
            return resampling.signed_like(scan, resampling.onto(scan, source, target, self.model))
        problem = InverseProblem(scan, source, target, parameters)
        if not problem.operator.sampled_axes:
            return problem.image(problem.scan)
        return problem.image((solver or self.solver)(problem.scan, problem.operator))
