"""A model's name and a volume in, a finer volume out: what `infer` and Python users call."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from mrsr import models
from mrsr.core import hints as hinting
from mrsr.core import interpolate, inversion, targets
from mrsr.core.grid import Grid
from mrsr.core.hints import Hints
from mrsr.core.protocol import as_record
from mrsr.core.runtime import Runtime
from mrsr.core.volume import Volume


class Upsampler:
    """Loads a model once, to restore any number of scans."""

    def __init__(self, model: str = models.DEFAULT, runtime: Runtime | None = None) -> None:
        self.model = model
        self.record: dict[str, Any] = {"command": "infer", "model": model}
        self.solver: inversion.Solver = lambda scan, operator: operator.inverse(scan)
        if model not in models.LINEAR:
            path = models.locate(model)
            from mrsr.neural.infer import Model

            self.solver = Model(path, runtime or Runtime())
            # A path can name a person, so the record holds the weights' hash instead.
            self.record["model"] = model if model in models.shipped() else "checkpoint"
            self.record["weights"] = hashlib.sha256(path.read_bytes()).hexdigest()

    def __call__(self, volume: Volume, target: Grid | None = None, hints: Hints | None = None) -> Volume:
        """Restore `volume` on `target`: by default, at 1 mm on every axis coarser than 1.1 mm."""
        source = volume.grid
        target = target or targets.default(source)
        if target.matches(source):
            return replace(volume, grid=target)
        targets.check(volume, target)

        protocol = None if self.model in models.INTERPOLATORS else hinting.resolve(volume, hints or Hints())

        def restore(scan: np.ndarray) -> np.ndarray:
            if protocol is None:
                image = interpolate.onto(scan, source, target, self.model)
            else:
                # The volumes of a series share their profiles, but not their noise.
                alone = (
                    protocol
                    if volume.data.ndim == 3
                    else hinting.resolve(replace(volume, data=scan), Hints())
                )
                image = inversion.solve(
                    self.solver, scan, source, target, replace(protocol, noise=alone.noise)
                )
            # Undershoot is no part of a magnitude image, but a signed one keeps its sign.
            return np.maximum(image, 0, out=image) if scan.min() >= 0 else image

        record = self.record | (
            {"acquisition": as_record(protocol.profiles, protocol.noise)} if protocol else {}
        )
        return volume.map(restore, target, record)
