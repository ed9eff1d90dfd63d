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


def test_the_linear_schedule_warms_up_holds_and_falls_to_zero():
    recipe = replace(RECIPES["default"], steps=1000, rate=1.0)
    schedule = Schedule.from_recipe(recipe, 10, Progress(), None)
    rates = [schedule.rate(Progress(step)) for step in (14, 100, 600, 1000)]
    assert rates == pytest.approx([0.5, 1, 0.5, 0])


def test_a_resumed_run_gets_its_time_again_and_always_a_step():
    progress = Progress(step=7, seconds=60)
    schedule = Schedule.from_recipe(RECIPES["default"], 10, progress, 20)
    assert schedule.leaving(5, progress).deadline == 75
    assert schedule.leaving(500, progress).running(progress)
