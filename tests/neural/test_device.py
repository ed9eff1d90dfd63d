"""What a GPU would demand, checked on torch's `meta` device, whose tensors have no values."""

import re
import warnings
import weakref
from importlib.resources import files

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
from mrsr.neural.inference import typical_error
from mrsr.neural.networks import equivariance
from mrsr.neural.networks.lean import Lean
from mrsr.neural.training import losses
from mrsr.neural.training.recipe import LOSSES, Recipe
from mrsr.neural.training.state import State
from mrsr.neural.training.step import Objective
from mrsr.utils.errors import InputError

META, aten = torch.device("meta"), torch.ops.aten
COARSE = image_of(phantom((15, 17, 19)), np.diag([2, 2, 2, 1]))
# torch's own list of its operators, each with the devices that have a kernel for it.
TABLE = (files("torchgen") / "packaged/ATen/native/native_functions.yaml").read_text("utf-8")
OPERATORS = dict(entry.split("(", 1) for entry in re.sub("#.*", "", TABLE).split("\n- func: ")[1:])


def runs_on_mps(name):
    entry = OPERATORS.get(name, "")
    if re.search(r"\bMPS\b|Composite", entry):
        return True
    delegate = re.search(r"structured_delegate: (\S+)", entry)
    return runs_on_mps(delegate[1]) if delegate else "dispatch:" not in entry


class Elsewhere(TorchDispatchMode):
    """Refuses what CUDA or MPS would and `meta` does not, and notes each size that comes back."""

    def __init__(self):
        super().__init__()
        self.fetched = []

    def __torch_dispatch__(self, function, _types, args=(), kwargs=None):
        kwargs = kwargs or {}
        places = {x.device for x in tree_leaves([args, kwargs]) if isinstance(x, torch.Tensor) and x.ndim}
        assert len(places) < 2 or function is aten.copy_.default, f"{function} mixes devices"
        if function in (aten.item.default, aten._local_scalar_dense.default) and args[0].is_meta:
            return 0.5
        name = function.name().removeprefix("aten::")
        assert META not in places or runs_on_mps(name), f"MPS lacks {function}"
        result = function(*args, **kwargs)
        types = {x.dtype for x in tree_leaves(result) if isinstance(x, torch.Tensor) and x.is_meta}
        assert torch.float64 not in types, f"MPS lacks float64, in {function}"
        return result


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


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda x: x @ torch.ones(2, 2), "mixes devices"),
        (lambda x: x.double(), "lacks float64"),
        (lambda x: x.int_repr(), "lacks aten.int_repr"),
    ],
)
def test_the_check_sees_a_mistake(mistake, cause, elsewhere):
    with elsewhere, pytest.raises(AssertionError, match=cause):
        mistake(torch.ones(2, 2, device=META))


@pytest.mark.parametrize("kind", ["fsl", "kspace"])
@pytest.mark.parametrize("model", registry.SHIPPED)
def test_inference_fetches_only_a_sample_and_the_result(model, kind, elsewhere):
    infer = api.Infer(model, acquisition=kind)
    with elsewhere:
        voxels = np.prod(infer(COARSE).shape)
    sample, result, *error_tiles = elsewhere.fetched
    assert [sample, result] == [voxels // 8, voxels]
    assert len(error_tiles) <= typical_error.TILES * (model == "lean") and all(
        size <= 20**3 for size in error_tiles
    )


def test_uncertainty_fetches_only_a_sample_and_its_two_results(elsewhere):
    uncertainty = api.Uncertainty()
    with elsewhere:
        voxels = np.prod(uncertainty(COARSE).shape)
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
    dataset = datasets.build(manifests.load(scans, 0)[:1], recipe, META)
    objective = Objective(state, losses.build(recipe.loss, "unet", META))
    with elsewhere:
        objective(dataset.batch(range(24 if name == "lean" else 2))).backward()
        if name == "lean":
            equivariance.constrain_gradients(state.network)
    assert {p.grad.device for p in state.network.parameters() if p.grad is not None} == {META}
    assert not elsewhere.fetched


@pytest.fixture(params=["driver", "card"])
def unusable(request, monkeypatch):
    """A GPU that fails as torch's CUDA builds do. Gives the words that tell why."""

    def old_driver():
        warnings.warn("CUDA initialization: The NVIDIA driver is too old. Please update it", stacklevel=1)
        return False

    def old_card(*_, **__):
        warnings.warn("Found GPU0 Tesla V100 which is of compute capability (CC) 7.0.\nMore", stacklevel=1)
        raise torch.AcceleratorError("CUDA error: no kernel image is available for the device\nMore")

    monkeypatch.setattr(torch.cuda, "is_available", old_driver if request.param == "driver" else lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", old_card)
    return {"driver": "driver is too old)", "card": "no kernel image is available for the device)"}[
        request.param
    ]


def test_auto_takes_the_cpu_for_an_unusable_gpu_and_says_why(unusable, caplog, recwarn):
    assert device.choose("auto").type == "cpu"
    (line,) = caplog.messages
    assert unusable in line and not recwarn


def test_an_unusable_gpu_that_was_asked_for_is_refused(unusable):
    with pytest.raises(InputError, match=re.escape(unusable)):
        device.choose("cuda:0")


def test_auto_takes_the_cpu_in_silence_where_there_is_no_gpu(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert device.choose("auto").type == "cpu" and not caplog.messages


def test_each_process_takes_its_own_working_gpu(monkeypatch):
    tried, ones = [], torch.ones
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch, "ones", lambda *shape, device: tried.append(device) or ones(*shape))
    assert [device.choose("auto", local_rank=1)] == tried == [torch.device("cuda:1")]
    with pytest.raises(InputError, match="no device cuda:2"):
        device.choose("auto", local_rank=2)


@pytest.mark.parametrize(
    "message",
    [
        "DefaultCPUAllocator: can't allocate memory: you tried to allocate 8 bytes.",
        "DefaultCPUAllocator: not enough memory: you tried to allocate 8 bytes.",
        "CUDA error: out of memory",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
        "MPS backend out of memory (MPS allocated: 9.00 GiB, other allocations: 464.00 KiB)",
        "Invalid buffer size: 20.00 GiB",
    ],
)
def test_running_out_of_memory_is_a_memory_error_that_holds_no_tensor(message):
    made = []

    @device.memory_errors()
    def work():
        tile = torch.ones(1)
        made.append(weakref.ref(tile))
        raise RuntimeError(message)

    with pytest.raises(MemoryError) as failure:
        work()
    assert failure.value.__cause__ and made[0]() is None
