"""What the trainer and the tiler need to know about a network."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from mrsr.neural.networks.conditioning import Conditioning


class Network(nn.Module):
    """Maps an image (batch, 1, x, y, z) to a list: the output, then any heads used only in training."""

    multiple = 1  # every side must be a multiple of this
    halo = 10  # voxels from a tile's edge past which the edge no longer shows
    values_per_voxel = 400  # the most activations alive at once in inference
    int8_inputs = 6  # a convolution with fewer input channels reads the image, and is kept precise
    symmetric = False  # whether its channels come in the groups that `equivariance` needs
    informed = False  # whether it is told how the scan was acquired
    wrappers: tuple[str, ...] = ("residual", "plain", "denoise")  # those it can sit in
    configs: ClassVar[dict[str, dict[str, Any]]] = {}  # the arguments that a new one gets, by task

    def __init__(self, **config: Any) -> None:
        super().__init__()
        self.config = config

    def place(self, device: torch.device) -> Self:
        """Move to `device`, in float32 and in the layout that convolutions are fastest in."""
        return self.to(device, torch.float32, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]

    def from_bands(
        self, bands: list[Tensor], conditioning: Conditioning, with_error: bool = False
    ) -> list[Tensor]:
        """Run inside a wrapper. A network that takes a plain image sees the bands summed.

        `with_error` asks for the log of the output's error as a second output. `bands` may be emptied.
        """
        return self(sum(bands[1:], bands[0]))

    def output_layers(self) -> list[nn.Conv3d]:
        """The last layers. Zeroed, they make training begin from the initial estimate."""
        return [layer for layer in self.modules() if isinstance(layer, nn.Conv3d) and layer.out_channels == 1]

    def inherit(self, parent: Network) -> bool:
        """Take the weights of a network that this one is or extends. Return whether it is such a one."""
        if related := isinstance(self, type(parent)):
            self.load_state_dict(parent.state_dict(), strict=False)
        return related

    def predicts_error(self) -> bool:
        """Whether it supports `with_error`."""
        return False

    def sites(self) -> list[nn.Module]:
        """The blocks whose outputs `mrsr uncertainty` perturbs."""
        return []

    def objective(
        self,
        outputs: list[Tensor],
        to_image: Callable[[Tensor], Tensor],
        loss: Callable[[Tensor], Tensor],
        target: Tensor,
    ) -> Tensor:
        """The training loss. `to_image` makes an image of an output; `loss` scores an image."""
        return loss(to_image(outputs[0]))
