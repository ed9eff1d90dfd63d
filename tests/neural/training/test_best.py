import logging
import shutil

import pytest
from helpers import phantom, save

from mrsr.neural.inference import checkpoint
from mrsr.neural.training.validation import Validation
from mrsr.utils.errors import InputError


def saved_step(run):
    return checkpoint.read(run)[0].training["step"]


@pytest.fixture
def losses(monkeypatch):
    """A list from which each validation takes its loss."""
    coming = []
    monkeypatch.setattr(Validation, "score", lambda *_, **__: (coming.pop(0), 0.0))
    return coming


@pytest.mark.parametrize(("steps", "later", "kept"), [(2, [], 2), (3, [5, 6], 2), (3, [5, 4], 3)])
def test_a_checkpoint_that_is_gone_is_replaced_and_reported_as_it_is(
    steps, later, kept, train, run, losses, caplog
):
    caplog.set_level(logging.INFO, "mrsr")
    losses += [9, 1, 5, *later]
    train(steps=2, validate_every=1)
    assert saved_step(run) == 1
    run.unlink()
    train(steps=steps)
    assert saved_step(run) == kept
    assert "it is gone" in caplog.text and caplog.messages[-1].endswith(f"at step {kept} of {steps}")


def test_another_checkpoint_in_its_place_is_neither_replaced_nor_reported(train, run, narrow):
    train(steps=1)
    shutil.copy(narrow, run)
    with pytest.raises(InputError, match="did not write it"):
        train(steps=2)
    assert run.read_bytes() == narrow.read_bytes()


def test_losses_on_other_patches_are_not_compared(train, run, losses):
    losses += [2, 1, 8, 7]
    train(steps=1)
    train(steps=2, validation_patches=3)
    assert saved_step(run) == 2


def test_losses_on_other_scans_are_not_compared(train, run, losses, tmp_path):
    losses += [2, 1, 8, 7]
    save(tmp_path / "a.nii", phantom())
    (manifest := tmp_path / "scans.csv").write_text("path,subject,split\na.nii,a,train\nb.nii,b,val\n")
    for steps in (1, 2):
        save(tmp_path / "b.nii", phantom(seed=steps))
        train(manifest, steps=steps)
    assert saved_step(run) == 2


def test_a_checkpoint_without_its_state_is_kept_to_start_from(train, run, narrow):
    shutil.copy(narrow, run)
    with pytest.raises(InputError, match=r"state.safetensors: it is missing.*--init"):
        train(steps=1)
