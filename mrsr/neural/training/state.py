"""A training run's state (network, optimiser, recipe and progress), to and from its files."""

import hashlib
import re
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import nn

from mrsr import __version__, registry
from mrsr.io import table
from mrsr.io.checkpoint_metadata import CheckpointMetadata
from mrsr.neural.inference import checkpoint
from mrsr.neural.networks import equivariance, factory
from mrsr.neural.networks.base import Network
from mrsr.neural.training.optimiser import Optimiser
from mrsr.neural.training.outputs import Outputs
from mrsr.neural.training.recipe import Recipe
from mrsr.utils.errors import InputError, concerning

OPTIMISER = "optimiser."
# How metadata names a checkpoint that did not ship. Its path, even its name, can name a person.
DIGEST = re.compile(r"checkpoint( [0-9a-f]{64})?")


def anonymous(model: str | Path) -> str:
    """Name a checkpoint for the metadata: a shipped one by its name, and any other by its SHA-256."""
    path = registry.locate(model) if isinstance(model, str) else model
    if path.parent == registry.WEIGHTS:
        return path.stem
    return f"checkpoint {hashlib.sha256(path.read_bytes()).hexdigest()}"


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

    @cached_property
    def features(self) -> str:
        """The recipe's `features` as they are stored. Only the perceptual losses have any."""
        return (
            anonymous(self.recipe.features) if self.recipe.loss.startswith("perceptual") else Recipe.features
        )

    def revise(self, overrides: dict[str, Any]) -> None:
        """Change a resumed run's recipe. Its encoder's path is not stored, so that must come again."""
        stored, self.recipe = self.recipe.features, replace(self.recipe, **overrides)
        if DIGEST.fullmatch(stored) and ("features" not in overrides or self.features != stored):
            raise InputError(f"its run's --features are the {stored}; give that file again")

    @classmethod
    def begin(cls, name: str, recipe: Recipe, init: Path | None, device: torch.device) -> State:
        """`init` may be a network that this one extends, whose further layers then start anew."""
        kind = factory.kind(name)
        if recipe.wrapper not in kind.wrappers:
            raise InputError(f"{name} needs --wrapper {kind.wrappers[0]}, not {recipe.wrapper}")
        if (recipe.specialists or recipe.distil) and recipe.wrapper != "residual":
            raise InputError("--specialists and --distil need --task super-resolve and --wrapper residual")
        if recipe.specialists and recipe.factors and not init:
            raise InputError(
                "these --factors would leave one of the --specialists untrained; give --factors any"
            )
        config = kind.configs.get(recipe.task, {}) | ({"specialists": True} if recipe.specialists else {})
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
        return cls(name, network, recipe, {"init": init and anonymous(init)})

    @classmethod
    def load(cls, path: Path, device: torch.device) -> State:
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
        about = {key: metadata.training.get(key) for key in ("init", "train_scans", "val_scans")}
        # Up to version 0.2.0, `init` was the file's name.
        if about["init"] and not DIGEST.fullmatch(about["init"]):
            name = about["init"].removesuffix(".safetensors")
            about["init"] = name if name in (*registry.SHIPPED, registry.DENOISER) else "checkpoint"
        state = cls(metadata.network, network, recipe, about, Progress(**metadata.training["progress"]))
        state.optimiser.restore(moments)
        return state

    def save_best(self, out: Path) -> None:
        checkpoint.save(out, self._metadata(**self.progress.log[-1]), self.network)

    def save(self, outputs: Outputs) -> None:
        moments = {OPTIMISER + name: tensor for name, tensor in self.optimiser.tensors().items()}
        metadata = self._metadata(progress=asdict(self.progress))
        checkpoint.write(outputs.state, metadata, self.network.state_dict() | moments)
        table.write(self.progress.log, outputs.log)

    def _metadata(self, **more: object) -> CheckpointMetadata:
        recipe = asdict(self.recipe) | {"features": self.features}
        training = {"version": __version__, "recipe": recipe, **self.about, **more}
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
