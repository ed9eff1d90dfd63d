"""A model's name and a volume in, a finer volume out."""

import importlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from mrsr import registry
from mrsr.estimation import acquisition
from mrsr.estimation.acquisition import Hints
from mrsr.image import output_grid, resampling
from mrsr.image.acquisition import Protocol, as_record
from mrsr.image.grid import Grid
from mrsr.image.volume import Volume
from mrsr.physics import inverse_problem
from mrsr.physics.inverse_problem import Inversion, Solver
from mrsr.utils.resources import Budget
from mrsr.utils.runtime import Runtime

# Held at once beside the input and the output, unless a solver says otherwise.
INPUT_COPIES, WORKING_COPIES = 4, 1


class Upsampler:
    """Loads a model once, to restore any number of scans."""

    def __init__(self, model: str = registry.DEFAULT, runtime: Runtime | None = None) -> None:
        self.model, self.runtime, self.copies = model, runtime or Runtime(), WORKING_COPIES
        self.budget = Budget(self.runtime.max_memory)
        self.record: dict[str, Any] = {"command": "infer", "model": model}
        self.solver: Solver = lambda scan, operator: operator.inverse(scan)
        if model in registry.SOLVERS:
            module = importlib.import_module(f"mrsr.classical.{model}")
            self.solver, self.copies = partial(module.solve, quiet=self.runtime.quiet), module.COPIES
        elif model not in registry.LINEAR:
            path = registry.locate(model)
            from mrsr.neural.inference.super_resolution import Model

            self.solver = Model(path, self.runtime, self.budget)
            self.record |= registry.identity(model)

    def __call__(self, volume: Volume, target: Grid | None = None, hints: Hints | None = None) -> Volume:
        """Restore `volume` on `target`: by default, at 1 mm on every axis coarser than 1.1 mm."""
        target = target or output_grid.default(volume.grid)
        if target.matches(volume.grid):
            record = self.record | {"unchanged": True} | acquisition.carried(volume, hints or Hints())
            return replace(volume, grid=target, record=record)
        protocols, record = self.prepare(volume, target, hints)
        return volume.map(lambda scan: self.frame(scan, volume.grid, target, next(protocols)), target, record)

    def prepare(
        self, volume: Volume, target: Grid, hints: Hints | None, outputs: int = 1, copies: int = 0
    ) -> tuple[Iterator[Protocol | None], dict[str, Any]]:
        """Check the job. Return how each frame was acquired, and the output's record.

        `copies` are the volumes that the caller works in, beside its `outputs`.
        """
        output_grid.check(volume.grid, target)
        values = volume.data.size + INPUT_COPIES * prod(volume.grid.shape)
        values += (outputs * len(volume.frames) + copies) * prod(target.shape)
        if self.model in registry.INTERPOLATORS:
            self.budget.reserve(values + prod(target.shape))
            return iter([None] * len(volume.frames)), self.record
        self.budget.reserve(values + inverse_problem.values(volume.grid, target, self.copies))
        protocol = acquisition.resolve(volume, hints or Hints())
        record = self.record | {"acquisition": as_record(protocol.profiles, protocol.noise)}
        if volume.data.ndim == 3:
            return iter([protocol]), record
        # The volumes of a series share their profiles, but not their noise.
        alone = (acquisition.resolve(replace(volume, data=scan), Hints()) for scan in volume.frames)
        return (replace(protocol, noise=own.noise) for own in alone), record

    def frame(self, scan: np.ndarray, source: Grid, target: Grid, protocol: Protocol | None) -> np.ndarray:
        if protocol is None:
            return resampling.signed_like(scan, resampling.onto(scan, source, target, self.model))
        problem = Inversion(scan, source, target, protocol)
        if problem.operator.is_identity:
            return problem.image(problem.scan)
        return problem.image(self.solver(problem.scan, problem.operator))
