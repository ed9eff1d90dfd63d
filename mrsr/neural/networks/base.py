"""What the trainer and the tiler need to know about a network."""

from typing import Any, Self

import torch
from torch import Tensor, nn

from mrsr.neural.context import Context


class Network(nn.Module):
    """Maps an image (batch, 1, x, y, z) to a list: the output, then any heads used only in training."""

    multiple = 1  # every side must be a multiple of this
    halo = 8  # voxels from a tile's edge past which the edge no longer shows
    values_per_voxel = 400  # the most activations alive at once in inference
    symmetric = False  # whether its channels come in the groups that `neural.symmetry` needs

    def __init__(self, **config: Any) -> None:
        super().__init__()
        self.config = config

    def place(self, device: torch.device) -> Self:
        """Move to `device`, in float32 and in the layout that convolutions are fastest in."""
        return self.to(device, torch.float32, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]

    def from_bands(self, detail: Tensor, low: Tensor, context: Context) -> list[Tensor]:
        """Run inside the wrapper. A network that takes a plain image sees the two bands summed."""
        return self(detail + low)

    def output_layers(self) -> list[nn.Conv3d]:
        """The last layers, which start at zero so that training begins from the linear start."""
        raise NotImplementedError
