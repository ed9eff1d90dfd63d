"""What a GPU would demand, checked on torch's `meta` device, whose tensors have no values."""

import numpy as np
import pytest
import torch
from helpers import image_of, phantom
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from mrsr import api, registry
from mrsr.cohort import manifests
from mrsr.neural import device
from mrsr.neural.data import datasets
from mrsr.neural.networks.lean import Lean
from mrsr.neural.training import losses
from mrsr.neural.training.recipe import LOSSES, Recipe
from mrsr.neural.training.state import State
from mrsr.neural.training.step import Objective

META, aten = torch.device("meta"), torch.ops.aten
COARSE = image_of(phantom((15, 17, 19)), np.diag([2, 2, 2, 1]))


class Elsewhere(TorchDispatchMode):
    """Refuses to mix devices, as CUDA does and `meta` does not, and notes each size that comes back."""

    def __init__(self):
        super().__init__()
        self.fetched = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        places = {x.device for x in tree_leaves([args, kwargs]) if isinstance(x, torch.Tensor) and x.ndim}
        assert len(places) < 2 or function is aten.copy_.default, f"{function} mixes devices"
        if function in (aten.item.default, aten._local_scalar_dense.default) and args[0].is_meta:
            return 0.5
        return function(*args, **kwargs)


@pytest.fixture
def elsewhere(monkeypatch):
    mode = Elsewhere()

    def fetch(tensor):
        mode.fetched.append(tensor.numel())
        return torch.rand(tensor.shape)

    monkeypatch.setattr(torch.Tensor, "cpu", fetch)
    monkeypatch.setattr(device, "choose", lambda _: META)
    monkeypatch.setattr(Lean, "predicts_error", lambda _: True)
    return mode


def test_the_check_sees_a_stray_tensor(elsewhere):
    with elsewhere, pytest.raises(AssertionError, match="mixes devices"):
        torch.ones(2, 2, device=META) @ torch.ones(2, 2)


@pytest.mark.parametrize("kind", ["fsl", "kspace"])
@pytest.mark.parametrize("model", registry.SHIPPED)
def test_inference_fetches_only_a_sample_and_the_result(model, kind, elsewhere):
    infer = api.Infer(model, acquisition=kind)
    with elsewhere:
        voxels = np.prod(infer(COARSE).shape)
    assert elsewhere.fetched == [voxels // 8, voxels]


def test_uncertainty_fetches_only_a_sample_and_its_two_results(elsewhere):
    doubt = api.Uncertainty()
    with elsewhere:
        voxels = np.prod(doubt(COARSE).shape)
    assert elsewhere.fetched == [voxels // 8, 2 * voxels]


def test_denoising_fetches_only_the_result(elsewhere):
    denoise = api.Denoise()
    with elsewhere:
        voxels = np.prod(denoise(COARSE).shape)
    assert elsewhere.fetched == [voxels]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("lean", {"wrapper": "denoise"}),
        ("unet", {"wrapper": "plain", "factors": (2,)}),
        *((name, {}) for name in list(registry.NETWORKS) if name != "shuffleunet"),
        *(("unet", {"loss": loss}) for loss in LOSSES[1:]),
    ],
)
def test_training_fetches_nothing(name, settings, scans, elsewhere):
    recipe = Recipe(patch=16, weights="free", **settings)
    state = State.begin(name, recipe, None, META)
    stream = datasets.build(manifests.load(scans, 0)[:1], recipe, META)
    objective = Objective(state, losses.build(recipe.loss, "unet", META))
    with elsewhere:
        objective([stream.patch(number) for number in range(24 if name == "lean" else 2)]).backward()
    assert {p.grad.device for p in state.network.parameters() if p.grad is not None} == {META}
    assert not elsewhere.fetched
