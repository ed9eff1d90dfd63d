"""Random parameters, drawn on the host for each patch and sent to the device in one copy for each batch.

A draw is a frozen dataclass of the parameters of one transform. Its fields are numbers, arrays, other draws,
or lists of those. `Draws` stacks the draws of each type into one of the same type, whose fields are float32
tensors with a leading batch axis. Arrays of unequal shapes are padded with zeros, so a transform must treat
zeros as absent.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import is_dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

Array = Any  # a number or an array for one patch; a tensor for a batch


class Draws:
    """The draws of a batch. A patch has at most one of each type."""

    def __init__(self, patches: Sequence[Iterable[object]], device: torch.device) -> None:
        self.size = len(patches)
        by_type: dict[type, list[list[object]]] = defaultdict(list)
        for row, draws in enumerate(patches):
            for draw in draws:
                by_type[type(draw)].append([row, draw])
        arrays: list[np.ndarray] = []

        def collect(values: Sequence[Any]) -> Tensor | int:
            stack = _stacked(values)
            if isinstance(stack, Tensor):
                return stack
            arrays.append(stack)
            return len(arrays) - 1

        places = [_merged(parts, collect) for parts in by_type.values()]
        tensors = _uploaded(arrays, device)
        stacks = _merged([places], lambda at: tensors[at[0]] if isinstance(at[0], int) else at[0])
        self._stacks = dict(zip(by_type, stacks, strict=True))

    def __contains__(self, kind: type) -> bool:
        return kind in self._stacks

    def __getitem__[D](self, kind: type[D]) -> D:
        return self._stacks[kind][1]

    def rows(self, kind: type) -> Tensor:
        """Which patches have a draw of this type."""
        return self._stacks[kind][0].long()

    def apply(self, kind: type, images: Tensor) -> Tensor:
        """Transform, perhaps in place, those of the images that have a draw of this type."""
        if kind not in self:
            return images
        rows, transform = self._stacks[kind]
        if len(rows) == self.size:
            return transform(images)
        rows = rows.long()
        return images.index_copy_(0, rows, transform(images.index_select(0, rows)))


def per_voxel(values: Tensor) -> Tensor:
    """Add three axes, so that a value for each image broadcasts over its voxels."""
    return values.view(*values.shape, 1, 1, 1)


def _merged(parts: Sequence[Any], merge: Callable[[Sequence[Any]], Any]) -> Any:
    """Return one draw like the `parts`, with `merge` of their values in each field."""
    first = parts[0]
    if isinstance(first, list):
        return [_merged(each, merge) for each in zip(*parts, strict=True)]
    if is_dataclass(first):
        kind: Any = type(first)
        return kind(*_merged([list(vars(part).values()) for part in parts], merge))
    return merge(parts)


def _stacked(values: Sequence[Any]) -> Any:
    """Stack, padding with zeros. Tensors are on the device already, and stay there."""
    if not getattr(values[0], "ndim", 0):
        return np.array(values, np.float32)
    shape = len(values), *map(max, zip(*(value.shape for value in values), strict=True))
    on_device = isinstance(values[0], Tensor)
    stack: Any = values[0].new_zeros(shape, dtype=torch.float32) if on_device else np.zeros(shape, np.float32)
    for row, value in enumerate(values):
        stack[row, *map(slice, value.shape)] = value
    return stack


def _uploaded(arrays: Sequence[np.ndarray], device: torch.device) -> list[Tensor]:
    packed = torch.from_numpy(np.concatenate([array.ravel() for array in arrays]))
    # Only a copy from pinned memory leaves the host free to go on.
    packed = packed.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else packed.to(device)
    parts = packed.split([array.size for array in arrays])
    return [part.view(array.shape) for part, array in zip(parts, arrays, strict=True)]
