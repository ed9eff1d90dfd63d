from dataclasses import replace

import pytest
import torch

from mrsr.neural.training.recipe import RECIPES
from mrsr.neural.training.schedule import Schedule
from mrsr.neural.training.state import Progress


def test_the_plateau_schedule_is_torchs(rng):
    recipe, progress = replace(RECIPES["paper"], validate_every=1), Progress(log=[{"step": 0, "val_loss": 9}])
    schedule = Schedule.from_recipe(recipe, 10, progress, None)
    optimiser = torch.optim.SGD([torch.zeros(1)], recipe.rate)
    reference = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, patience=3, threshold=0, eps=0)
    for step, loss in enumerate(rng.random(20), 1):
        progress.log.append({"step": step, "val_loss": loss})
        reference.step(loss)
        assert schedule.rate(progress) == pytest.approx(optimiser.param_groups[0]["lr"], abs=0)
    assert schedule.rate(progress) < recipe.rate
