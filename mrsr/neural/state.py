"""A training run's files: the best checkpoint, the state to resume from, the log and the split."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from mrsr import __version__
from mrsr.core import table
from mrsr.core.card import Card
from mrsr.core.errors import InputError, concerning
from mrsr.core.recipe import Recipe
from mrsr.neural import checkpoint
from mrsr.neural.networks.base import Network
from mrsr.neural.optimiser import Optimiser

OPTIMISER = "optimiser."


def beside(out: Path, ending: str) -> Path:
    return out.with_name(f"{out.name.removesuffix('.safetensors')}.{ending}")


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    best: float | None = None  # the lowest validation loss
    log: list[dict[str, float | None]] = field(default_factory=list)


@dataclass
class State:
    name: str
    network: Network
    optimiser: Optimiser
    recipe: Recipe
    about: dict[str, Any]  # facts for the card
    progress: Progress = field(default_factory=Progress)

    def _card(self, **more: object) -> Card:
        training = {"version": __version__, "recipe": asdict(self.recipe), **self.about, **more}
        return Card(self.name, self.network.config, training=training)

    def save_best(self, out: Path) -> None:
        checkpoint.save(out, self._card(**self.progress.log[-1]), self.network)

    def save(self, out: Path) -> None:
        moments = {OPTIMISER + name: tensor for name, tensor in self.optimiser.tensors().items()}
        card = self._card(progress=asdict(self.progress))
        checkpoint.write(beside(out, "state.safetensors"), card, self.network.state_dict() | moments)
        table.write(self.progress.log, beside(out, "log.csv"))

    @classmethod
    def load(cls, out: Path, about: dict[str, Any], device: torch.device) -> "State":
        path = beside(out, "state.safetensors")
        card, tensors = checkpoint.read(path)
        moments = {
            k.removeprefix(OPTIMISER): tensors.pop(k) for k in list(tensors) if k.startswith(OPTIMISER)
        }
        with concerning(path):
            if "progress" not in card.training:
                raise InputError("it holds no training state; start from its weights with --init")
            network = checkpoint.assemble(card, tensors, device)
        optimiser = Optimiser(network)
        optimiser.restore(moments)
        about = about | {"init": card.training["init"]}
        return cls(
            card.network,
            network,
            optimiser,
            Recipe(**card.training["recipe"]),
            about,
            Progress(**card.training["progress"]),
        )
