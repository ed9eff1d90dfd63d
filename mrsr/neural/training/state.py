"""A training run's state and its files: the best checkpoint, the state to resume from, and the log."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from mrsr import __version__
from mrsr.io import table
from mrsr.io.checkpoint_metadata import CheckpointMetadata
from mrsr.neural.inference import checkpoint
from mrsr.neural.networks import equivariance, factory
from mrsr.neural.networks.base import Network
from mrsr.neural.training.optimiser import Optimiser
from mrsr.neural.training.recipe import Recipe
from mrsr.utils.errors import InputError, concerning

OPTIMISER = "optimiser."


def beside(out: Path, ending: str) -> Path:
    return out.with_name(f"{out.name.removesuffix('.safetensors')}.{ending}")


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    log: list[dict[str, Any]] = field(default_factory=list)

    @property
    def best(self) -> dict[str, Any]:
        """The first validation with the lowest loss."""
        return min(self.log, key=lambda row: row["val_loss"])


@dataclass
class State:
    name: str
    network: Network
    recipe: Recipe
    about: dict[str, Any]  # facts for the metadata
    progress: Progress = field(default_factory=Progress)

    def __post_init__(self) -> None:
        self.optimiser = Optimiser(self.network, muon=self.recipe.optimiser == "muon")

    @classmethod
    def begin(cls, name: str, recipe: Recipe, init: Path | None, device: torch.device) -> "State":
        """`init` may be a network that this one extends, whose further layers then start anew."""
        kind = factory.kind(name)
        if recipe.wrapper not in kind.wrappers:
            raise InputError(f"{name} needs --wrapper {kind.wrappers[0]}, not {recipe.wrapper}")
        config = kind.configs.get(recipe.task, {})
        if init:
            metadata, parent = checkpoint.load(init, device, recipe.task)
            if metadata.wrapper != recipe.wrapper:
                raise InputError(f"{init}: it was trained with --wrapper {metadata.wrapper}; give that too")
            config = config | metadata.config if metadata.network == name else config
        torch.manual_seed(recipe.seed)
        network = factory.build(name, config, recipe.task).place(device)
        _initialise(network, recipe)
        if init and not network.inherit(parent):
            raise InputError(
                f"{init}: its weights are a {metadata.network}'s; give --model {metadata.network}"
            )
        return cls(name, network, recipe, {"init": init and init.name})

    @classmethod
    def load(cls, out: Path, device: torch.device) -> "State":
        path = beside(out, "state.safetensors")
        metadata, tensors = checkpoint.read(path)
        moments = {
            k.removeprefix(OPTIMISER): tensors.pop(k) for k in list(tensors) if k.startswith(OPTIMISER)
        }
        with concerning(path):
            if "progress" not in metadata.training:
                raise InputError("it holds no training state; start from its weights with --init")
            network = checkpoint.assemble(metadata, tensors, device)
        recipe = Recipe(**metadata.training["recipe"])
        recipe = replace(recipe, factors=tuple(recipe.factors))
        state = cls(
            metadata.network,
            network,
            recipe,
            {"init": metadata.training["init"]},
            Progress(**metadata.training["progress"]),
        )
        state.optimiser.restore(moments)
        return state

    def save_best(self, out: Path) -> None:
        checkpoint.save(out, self._metadata(**self.progress.log[-1]), self.network)

    def save(self, out: Path) -> None:
        moments = {OPTIMISER + name: tensor for name, tensor in self.optimiser.tensors().items()}
        metadata = self._metadata(progress=asdict(self.progress))
        checkpoint.write(beside(out, "state.safetensors"), metadata, self.network.state_dict() | moments)
        table.write(self.progress.log, beside(out, "log.csv"))

    def _metadata(self, **more: object) -> CheckpointMetadata:
        training = {"version": __version__, "recipe": asdict(self.recipe), **self.about, **more}
        return CheckpointMetadata(
            self.name, self.network.config, self.recipe.task, self.recipe.wrapper, training
        )


def _initialise(network: Network, recipe: Recipe) -> None:
    if recipe.weights == "xavier":
        for layer in network.modules():
            if isinstance(layer, nn.Conv3d | nn.ConvTranspose3d):
                nn.init.xavier_uniform_(layer.weight)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)
    elif recipe.weights == "symmetric" and network.symmetric:
        equivariance.initialise(network)
    if recipe.wrapper != "plain":
        for layer in network.output_layers():
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)
