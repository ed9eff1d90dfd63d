"""mrsr's record in brief, for the header's 80-byte description.

A pipe carries only this, since niimath cannot read a header extension from one. The words are
`mrsr`, the version, the command, a mark of the grid, the profiles, the noise, the model, and as much of
its weights' hash as fits.
"""

import zlib
from contextlib import suppress
from typing import Any

import numpy as np

from mrsr.image.acquisition import KINDS
from mrsr.image.grid import Grid

ROOM = 79
NONE = "-"
# The mark's first letter, where the profiles are the scan's own and not those of its input.
KNOWN_FROM = {"s": "the scan", "h": "the header"}


def of(record: dict[str, Any], grid: Grid) -> bytes:
    found = record.get("acquisition", {"kinds": [None] * 3, "thickness": [None] * 3, "noise": 0})
    axes = (
        f"{k[0]}{width:g}" if k else NONE for k, width in zip(found["kinds"], found["thickness"], strict=True)
    )
    origin = {None: NONE, KNOWN_FROM["s"]: "s"}.get(record.get("known_from"), "h")
    words = [
        record["version"],
        record["command"],
        origin + _mark(grid),
        ",".join(axes),
        f"{found['noise']:g}",
    ]
    return (
        " ".join(["mrsr", *words, record.get("model", ""), record.get("weights", "")]).encode()[:ROOM].strip()
    )


def record(text: bytes, grid: Grid) -> dict[str, Any]:
    """The inverse. It is empty if the text is not mrsr's, or another tool has since changed the grid."""
    with suppress(ValueError, KeyError):
        name, version, command, mark, axes, noise, *rest = text.decode().split()
        if name == "mrsr" and mark[1:] == _mark(grid):
            kinds, words = {kind[0]: kind for kind in KINDS}, axes.split(",")
            acquisition = {
                "kinds": [None if word == NONE else kinds[word[:1]] for word in words],
                "thickness": [None if word == NONE else float(word[1:]) for word in words],
                "noise": float(noise),
            }
            origin = {"known_from": KNOWN_FROM[mark[0]]} if mark[0] != NONE else {}
            made = dict(zip(("model", "weights"), rest, strict=False))
            return {"version": version, "command": command, "acquisition": acquisition} | origin | made
    return {}


def _mark(grid: Grid) -> str:
    # The offset keeps round voxel sizes away from where rounding tips.
    sizes = np.round(50 * np.log(grid.voxel) + 0.137).astype(int).tolist()
    return f"{zlib.crc32(repr((grid.shape, sizes)).encode()) & 0xFFFF:04x}"
