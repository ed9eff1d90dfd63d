"""Any function of a box of voxels, run over a volume in overlapping tiles."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from math import inf, prod

import numpy as np
import torch
from torch import Tensor

Box = tuple[slice, ...]
CELL = 4  # voxels a side in each cell of the map that says where there is work
WORTH_A_CUT = 0.9  # more tiles than memory demands must bring the work down to this share


@dataclass(frozen=True)
class Tile:
    """The function sees `seen`. Its result counts between two `cuts` an axis, fading across each.

    The fades of neighbours sum to one. `kept` bounds where the result is both wanted and counted.
    """

    seen: Box
    kept: Box
    cuts: tuple[tuple[float, float], ...]

    @property
    def size(self) -> int:
        return prod(s.stop - s.start for s in self.seen)

    def fade(self, axis: int) -> np.ndarray:
        centres = np.arange(self.kept[axis].start, self.kept[axis].stop) + 0.5
        after_first, after_second = (
            np.clip((centres - cut) / (2 * CELL) + 0.5, 0, 1) for cut in self.cuts[axis]
        )
        return (after_first - after_second).reshape(-1, *[1] * (2 - axis))


def inside(image: Tensor, box: Iterable[slice]) -> Tensor:
    x, y, z = box
    return image[..., x, y, z]


def plan(wanted: np.ndarray, shape: tuple[int, ...], halo: int, multiple: int, budget: int) -> list[Tile]:
    """Cover the `wanted` cells with tiles of at most `budget` voxels, computing as few voxels as possible.

    A tile sees `halo` voxels past each cut. It starts on a multiple of `multiple`, so that a network's
    pooling falls alike in every tile.
    """
    if not wanted.any():
        return []
    budget = max(budget, prod(min(n, 2 * halo + 4 * max(multiple, CELL)) for n in shape))
    bounds = _bounds(wanted, tuple(slice(0, n) for n in wanted.shape))
    counts, best = [1, 1, 1], None
    # Cutting the longest side again and again: each plan fits less memory, and may skip more air.
    while True:
        tiles = list(_cut(wanted, bounds, counts, shape, halo, multiple))
        if max(tile.size for tile in tiles) <= budget:
            if best is not None and _cost(tiles) > WORTH_A_CUT * _cost(best):
                return best
            best = tiles
        counts[int(np.argmax([(b.stop - b.start) / c for b, c in zip(bounds, counts, strict=True)]))] += 1


def run(function: Callable[[Box], Tensor], tiles: Iterable[Tile], like: Tensor) -> Tensor:
    """Return the blend of what `function` gives in each tile, and zero elsewhere."""
    result = like.new_zeros(like.shape)
    for tile in tiles:
        inner = (
            slice(k.start - s.start, k.stop - s.start) for k, s in zip(tile.kept, tile.seen, strict=True)
        )
        part = inside(function(tile.seen), inner)
        for axis in range(3):
            if tile.cuts[axis] != (-inf, inf):
                part = part * torch.from_numpy(tile.fade(axis)).to(part)
        inside(result, tile.kept).add_(part)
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
        [-inf, *np.linspace(b.start, b.stop, count + 1)[1:-1].round().tolist(), inf]
        for b, count in zip(bounds, counts, strict=True)
    ]
    margin = max(halo - CELL, 0)
    for cuts in product(*map(pairwise, edges)):
        box = tuple(
            slice(int(max(a - 1, 0)), int(min(b + 1, n)))
            for (a, b), n in zip(cuts, wanted.shape, strict=True)
        )
        if not wanted[box].any():
            continue
        kept, seen = [], []
        for cells, whole, length in zip(_bounds(wanted, box), bounds, shape, strict=True):
            start, stop = cells.start * CELL, min(cells.stop * CELL, length)
            # Beyond all that is wanted lies only air, which every plan leaves out alike.
            first, last = max(start - margin, whole.start * CELL), min(stop + margin, whole.stop * CELL)
            kept.append(slice(start, stop))
            seen.append(slice(first // multiple * multiple, min(-(-last // multiple) * multiple, length)))
        yield Tile(tuple(seen), tuple(kept), tuple((a * CELL, b * CELL) for a, b in cuts))
