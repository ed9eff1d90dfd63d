"""Any function of a box of voxels, run over a volume in overlapping tiles."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from math import prod

import numpy as np
import torch
from torch import Tensor

Box = tuple[slice, ...]
CELL = 4  # voxels a side in each cell of the map that says where there is work


@dataclass(frozen=True)
class Tile:
    """The function sees `seen`; `kept` is the part of that which is far enough from its edges."""

    seen: Box
    kept: Box

    @property
    def size(self) -> int:
        return prod(s.stop - s.start for s in self.seen)


def plan(wanted: np.ndarray, shape: tuple[int, ...], halo: int, multiple: int, budget: int) -> list[Tile]:
    """Cover the `wanted` cells with tiles of at most `budget` voxels, computing as few voxels as possible.

    Tiles start on multiples of `multiple`, so a network's pooling falls alike in every tile.
    """
    if not wanted.any():
        return []
    budget = max(budget, (2 * halo + 4 * max(multiple, CELL)) ** 3)
    bounds = _bounds(wanted, tuple(slice(0, n) for n in wanted.shape))
    counts, best = [1, 1, 1], None
    # Cutting the longest side again and again: each plan fits less memory, and may skip more air.
    while True:
        tiles = list(_cut(wanted, bounds, counts, shape, halo, multiple))
        if max(tile.size for tile in tiles) <= budget:
            if best is not None and _cost(tiles) >= _cost(best):
                return best
            best = tiles
        counts[int(np.argmax([(b.stop - b.start) / c for b, c in zip(bounds, counts, strict=True)]))] += 1


def run(function: Callable[[Box], Tensor], tiles: Iterable[Tile], like: Tensor) -> Tensor:
    """Return what `function` gives inside the tiles, and zero elsewhere."""
    result = torch.zeros_like(like)
    for tile in tiles:
        inner = (
            slice(k.start - s.start, k.stop - s.start) for k, s in zip(tile.kept, tile.seen, strict=True)
        )
        result[(..., *tile.kept)] = function(tile.seen)[(..., *inner)]
    return result


def _cost(tiles: list[Tile]) -> int:
    return sum(tile.size for tile in tiles)


def _bounds(wanted: np.ndarray, box: Box) -> Box:
    """Shrink `box` to the wanted cells in it."""
    part = wanted[box]
    spans = [np.flatnonzero(part.any(axis=tuple({0, 1, 2} - {axis}))) for axis in range(3)]
    return tuple(
        slice(b.start + int(s[0]), b.start + int(s[-1]) + 1) for b, s in zip(box, spans, strict=True)
    )


def _cut(
    wanted: np.ndarray, bounds: Box, counts: list[int], shape: tuple[int, ...], halo: int, multiple: int
) -> Iterator[Tile]:
    edges = [
        np.linspace(b.start, b.stop, c + 1).round().astype(int).tolist()
        for b, c in zip(bounds, counts, strict=True)
    ]
    for corners in product(*map(pairwise, edges)):
        box = tuple(slice(*pair) for pair in corners)
        if not wanted[box].any():
            continue
        kept, seen = [], []
        for cells, whole, length in zip(_bounds(wanted, box), bounds, shape, strict=True):
            start, stop = cells.start * CELL, min(cells.stop * CELL, length)
            # Beyond all that is wanted lies only air, which every plan leaves out alike.
            first, last = max(start - halo, whole.start * CELL), min(stop + halo, whole.stop * CELL)
            kept.append(slice(start, stop))
            seen.append(slice(first // multiple * multiple, min(-(-last // multiple) * multiple, length)))
        yield Tile(tuple(seen), tuple(kept))
