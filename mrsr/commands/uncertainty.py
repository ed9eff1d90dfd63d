"""`mrsr uncertainty`, without the files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mrsr import registry
from mrsr.commands import settings
from mrsr.commands.command import SILENT, as_volume
from mrsr.commands.infer import Infer
from mrsr.evaluate import calibration
from mrsr.image.volume import Volume
from mrsr.tasks.uncertainty import STRENGTHS, UncertaintyEstimator
from mrsr.utils import checks
from mrsr.utils.errors import OptionError

MAX_REPEATS = 10_000


class Uncertainty(Infer):
    """Map how far each restored voxel may be from the truth, as a standard deviation in the scan's units.

    `outputs` gives the map, then the restored image.

    Args:
        model: As for `Infer`.
        method: predicted, dropout, noise or flips. By default predicted, the only calibrated one.
        strengths: The rates of dropout or the sigmas of noise, a pass each. By default, the first paper's.
        repeats: Passes at each strength; 1 by default.
        seed: Seeds the passes.
        variance: Give the square of the standard deviation.
        blocks: Give a coarse map, of blocks this many mm a side.
        reference: A nibabel image of the truth. The map's record then says how well it matches the error.
            With no other grid given, the outputs are on this one's.
        **options: Those of `Infer`.

    Example:
        >>> deviation, restored = Uncertainty(voxel=1).outputs(nib.load("t2.nii.gz"))
    """

    def __init__(
        self,
        model: str | Path = registry.DEFAULT,
        *,
        method: str | None = None,
        strengths: Sequence[float] | None = None,
        repeats: int | None = None,
        seed: int = 0,
        variance: bool = False,
        blocks: float | None = None,
        reference: Any = None,
        **options: Any,
    ) -> None:
        checks.within("seed", seed := int(seed), *checks.SEEDS)
        checks.positive(blocks=blocks)
        perturbs = strengths is not None or repeats is not None
        strengths = checks.fractions("strengths", STRENGTHS if strengths is None else strengths)
        checks.within("repeats", repeats := 1 if repeats is None else repeats, 1, MAX_REPEATS)
        if len(strengths) * repeats < 2:
            raise OptionError("a deviation needs two or more passes; give more `strengths` or `repeats`")
        if perturbs and method not in ("dropout", "noise"):
            raise OptionError("`strengths` and `repeats` need `method` dropout or noise")
        if method == "flips" and options.get("guide") is not None:
            raise OptionError("`guide` does not go with `method` flips")
        if reference is not None:
            reference = as_volume(reference, "reference", options.get("runtime", SILENT).max_memory)
        if reference is not None and all(options.get(key) is None for key in ("factor", "voxel", "like")):
            options["like"] = reference if options.get("register") else reference.grid
        super().__init__(model, **options)
        self.variance, self.blocks, self.reference = variance, checks.sizes("blocks", blocks), reference
        self.estimator = UncertaintyEstimator(self.upsampler, method, [*strengths] * repeats, seed)
        self.settings_hash = settings.hashed(
            self.settings_hash, self.estimator.method, [*strengths], repeats, seed, variance, self.blocks
        )

    def _run(self, volume: Volume, path: str | None, name: str) -> list[Volume]:
        deviation, image = self._restore(self.estimator, volume, self._overrides(path), path, name)
        scores = {} if self.reference is None else calibration.report(deviation, image, self.reference)
        summary = {"sd_percent": calibration.percent(deviation, image), **scores}
        if self.estimator.method == "predicted":
            image = image.measuring(error_percent=summary["sd_percent"])
        deviation = deviation.noting(summary=summary, variance=self.variance)
        deviation = calibration.blocks(deviation, self.blocks[0]) if self.blocks else deviation
        return [replace(deviation, data=np.square(deviation.data)) if self.variance else deviation, image]
