"""Networks to and from safetensors files."""

from pathlib import Path

import torch
from safetensors.torch import save as serialise
from torch import Tensor

from mrsr.io import checkpoint_metadata, files
from mrsr.io.checkpoint_metadata import Card
from mrsr.neural.inference.wrappers import WRAPPERS
from mrsr.neural.networks import factory
from mrsr.neural.networks.base import Network
from mrsr.neural.training.recipe import TASKS, task_of
from mrsr.utils.errors import InputError, concerning


def write(path: Path, card: Card, tensors: dict[str, Tensor]) -> None:
    with files.writing(path) as stream:
        stream.write(
            serialise({k: v.detach().cpu().contiguous() for k, v in tensors.items()}, card.metadata())
        )


def read(path: Path) -> tuple[Card, dict[str, Tensor]]:
    with checkpoint_metadata.opened(path, "pt") as (card, handle):
        return card, {name: handle.get_tensor(name) for name in handle.keys()}  # noqa: SIM118


def save(path: Path, card: Card, network: Network) -> None:
    """Store the kernels in float16, which halves the file and is finer than inference's bfloat16."""
    write(path, card, {k: v.half() if v.ndim == 5 else v for k, v in network.state_dict().items()})


def load(path: Path, device: torch.device, task: str = "super-resolve") -> tuple[Card, Network]:
    card, tensors = read(path)
    with concerning(path):
        if card.task != task and card.task in TASKS:
            raise InputError(f"it was trained with --task {card.task}, so it cannot {task}")
        if "progress" in card.training:
            raise InputError("it is a run's state, for --resume; give the checkpoint beside it")
        return card, assemble(card, tensors, device)


def assemble(card: Card, tensors: dict[str, Tensor], device: torch.device) -> Network:
    if card.task != task_of(card.wrapper) or card.wrapper not in WRAPPERS:
        raise InputError(f"this mrsr cannot run a {card.wrapper} network made to {card.task}; upgrade mrsr")
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError("some of its weights are not finite; it is damaged")
    try:
        # On the meta device, a card that claims a huge network allocates nothing.
        with torch.device("meta"):
            network = factory.build(card.network, card.config, card.task)
        network.load_state_dict(tensors, assign=True)
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"its tensors do not fit the {card.network} network that it names") from error
    return network.place(device)
