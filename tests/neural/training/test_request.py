from pathlib import Path

import pytest

from mrsr.neural.training.request import Request
from mrsr.utils.errors import OptionError


def test_epochs_replace_a_resumed_runs_steps_and_unset_options_replace_nothing(run):
    request = Request("lean", run, Path(), "denoise", settings={"epochs": 2, "patch": None})
    assert request.overrides == {"epochs": 2, "steps": None, "wrapper": "denoise"}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"settings": {"steps": 1, "epochs": 1}}, "only one"),
        ({"task": "denoise", "recipe": "paper"}, "do not apply"),
        ({"out": Path("-")}, "several files"),
    ],
)
def test_options_that_do_not_go_together_are_refused(given, cause, run):
    with pytest.raises(OptionError, match=cause):
        Request(**{"model": "lean", "out": run, "scans": Path()} | given)
