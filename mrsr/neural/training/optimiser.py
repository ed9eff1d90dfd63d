"""Muon for a network's inner convolutions, and Adam for everything else; or Adam alone."""

import torch
from torch import Tensor, nn

from mrsr.neural.networks.base import Network
from mrsr.neural.training.muon import Muon

# Adam's rate as a share of Muon's.
ADAM_SHARE = 0.15


class Optimiser:
    """The network's weights must be channels-last."""

    def __init__(self, network: Network, muon: bool) -> None:
        inner = [
            layer.weight
            for layer in network.modules()
            if muon
            and isinstance(layer, nn.Conv3d | nn.ConvTranspose3d)
            and layer.in_channels > 1
            and layer not in network.output_layers()
        ]
        rest = [p for p in network.parameters() if all(p is not weight for weight in inner)]
        self.shares: dict[torch.optim.Optimizer, float] = {}
        if muon:
            self.shares[Muon(inner)] = 1.0
            self.shares[torch.optim.Adam(rest, betas=(0.9, 0.99), fused=True)] = ADAM_SHARE
        else:
            self.shares[torch.optim.Adam(rest, fused=True)] = 1.0

    def step(self, rate: float) -> None:
        for optimiser, share in self.shares.items():
            optimiser.param_groups[0]["lr"] = rate * share
            optimiser.step()

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{number}.{index}.{name}": value
            for number, optimiser in enumerate(self.shares)
            for index, state in optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        for number, optimiser in enumerate(self.shares):
            state: dict[int, dict[str, Tensor]] = {}
            for key, value in tensors.items():
                owner, index, name = key.split(".")
                if int(owner) == number:
                    # The fused step pairs elements up in memory order, so the layouts must agree.
                    layout = torch.channels_last_3d if value.ndim == 5 else torch.contiguous_format
                    state.setdefault(int(index), {})[name] = value.contiguous(memory_format=layout)
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
