"""Two copies of a network, of which each scan runs one: twice the weights, at no cost in time."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from mrsr.neural.networks.base import Network


class Specialists(Network):
    """One learns stacks of thick slices, and the other scans that are coarse along several axes."""

    def __init__(self, stacks: Network, volumes: Network) -> None:
        super().__init__(**stacks.config, specialists=True)
        self.stacks, self.volumes = stacks, volumes
        for name, default in vars(Network).items():
            if isinstance(default, int):  # what the trainer and the tiler need to know
                setattr(self, name, getattr(stacks, name))

    def from_bands(self, bands: list[Tensor], conditioning: Any, with_error: bool = False) -> list[Tensor]:
        by_row: dict[int, tuple[Tensor, ...]] = {}
        for is_stack, network in ((True, self.stacks), (False, self.volumes)):
            rows = [row for row, kind in enumerate(conditioning.is_stack) if kind == is_stack]
            if len(rows) == len(bands[0]):
                return network.from_bands(bands, conditioning, with_error)
            if rows:
                # Slices, unlike an index, need no copy from the host.
                own = [torch.cat([band[row : row + 1] for row in rows]) for band in bands]
                told = conditioning.join([conditioning.row(row) for row in rows])
                outputs = (output.split(1) for output in network.from_bands(own, told, with_error))
                by_row |= zip(rows, zip(*outputs, strict=True), strict=True)
        return [torch.cat(parts) for parts in zip(*(by_row[row] for row in sorted(by_row)), strict=True)]

    def output_layers(self) -> list[nn.Conv3d]:
        return self.stacks.output_layers() + self.volumes.output_layers()

    def inherit(self, parent: Network) -> bool:
        stacks, volumes = (
            (parent.stacks, parent.volumes) if isinstance(parent, Specialists) else (parent,) * 2
        )
        return self.stacks.inherit(stacks) and self.volumes.inherit(volumes)

    def predicts_error(self) -> bool:
        return self.stacks.predicts_error() and self.volumes.predicts_error()

    def sites(self) -> list[nn.Module]:
        return self.stacks.sites() + self.volumes.sites()

    def objective(
        self,
        outputs: list[Tensor],
        to_image: Callable[[Tensor], Tensor],
        loss: Callable[[Tensor], Tensor],
        target: Tensor,
    ) -> Tensor:
        return self.stacks.objective(outputs, to_image, loss, target)
