"""Networks to and from safetensors files."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save as serialise
from torch import Tensor
from torch.overrides import TorchFunctionMode

from mrsr.io import checkpoint_metadata, files
from mrsr.io.checkpoint_metadata import CheckpointMetadata
from mrsr.neural.inference.wrappers import WRAPPERS
from mrsr.neural.networks import factory
from mrsr.neural.networks.base import Network
from mrsr.neural.training.recipe import TASKS, task_of
from mrsr.utils.errors import InputError, concerning


def write(path: Path, metadata: CheckpointMetadata, tensors: dict[str, Tensor]) -> None:
    with files.writing(path) as stream:
        stream.write(
            serialise({k: v.detach().cpu().contiguous() for k, v in tensors.items()}, metadata.encoded())
        )


def read(path: Path) -> tuple[CheckpointMetadata, dict[str, Tensor]]:
    with checkpoint_metadata.opened(path, "pt") as (metadata, handle):
        # The tensors map the file, which Windows would then refuse to replace.
        return metadata, {name: handle.get_tensor(name).clone() for name in handle.keys()}  # noqa: SIM118


def save(path: Path, metadata: CheckpointMetadata, network: Network) -> None:
    """Store the kernels in float16, which halves the file and is finer than inference's bfloat16."""
    write(path, metadata, {k: v.half() if v.ndim == 5 else v for k, v in network.state_dict().items()})


def load(path: Path, device: torch.device, task: str = "super-resolve") -> tuple[CheckpointMetadata, Network]:
    metadata, tensors = read(path)
    with concerning(path):
        if metadata.task != task and metadata.task == "guide":
            raise InputError(f"it is the network behind --guide, so it cannot {task}")
        if metadata.task != task and metadata.task in TASKS:
            raise InputError(f"it was trained with --task {metadata.task}, so it cannot {task}")
        if "progress" in metadata.training:
            raise InputError("it is a run's state, for --resume; give the checkpoint beside it")
        return metadata, assemble(metadata, tensors, device)


class _Uninitialised(TorchFunctionMode):
    """Skips the drawing of weights. On the meta device that loads sympy, which takes most of a second."""

    def __torch_function__(
        self, function: Callable[..., Any], _types: object, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if getattr(function, "__module__", "") == torch.nn.init.__name__:
            return None
        return function(*args, **kwargs or {})


def assemble(metadata: CheckpointMetadata, tensors: dict[str, Tensor], device: torch.device) -> Network:
    if metadata.task != task_of(metadata.wrapper) or metadata.wrapper not in WRAPPERS:
        raise InputError(
            f"this mrsr cannot run a {metadata.wrapper} network made to {metadata.task}; upgrade mrsr"
        )
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError("some of its weights are not finite; it is damaged")
    try:
        # On the meta device, metadata that claims a huge network allocates nothing.
        with torch.device("meta"), _Uninitialised():
            network = factory.build(metadata.network, metadata.config, metadata.task)
        network.load_state_dict(tensors, assign=True)
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"its tensors do not fit the {metadata.network} network that it names") from error
    return network.place(device)
