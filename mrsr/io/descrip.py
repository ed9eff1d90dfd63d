"""mrsr's record in brief, for the 80 bytes of a header's `descrip`.

A pipe carries only this, since niimath cannot read a header extension from one. The words are
`mrsr`, the version, the command, a mark of the grid, the profiles, the noise, the model, and as much of
its weights' hash as fits.
"""

import zlib
from contextlib import suppress

import numpy as np

from mrsr.image.acquisition import RECORDED_KINDS, Origin, Profile
from mrsr.image.grid import Grid
from mrsr.image.provenance import Provenance, RecordedAcquisition

ROOM = 79
NONE = "-"
# The mark's first letter, where the profiles are the scan's own and not those of its input.
KNOWN_FROM = {NONE: None, "s": Origin.VOXELS, "h": Origin.HEADER}


def encode(provenance: Provenance, grid: Grid) -> bytes:
    acquisition = provenance.acquisition or RecordedAcquisition()
    origin = next((letter for letter, known in KNOWN_FROM.items() if known is provenance.known_from), "h")
    words = [
        "mrsr",
        provenance.version,
        provenance.command,
        origin + _mark(grid),
        ",".join(f"{p.kind[0]}{p.relative_width:.5g}" if p else NONE for p in acquisition.profiles),
        f"{acquisition.noise:.5g}",
        provenance.model or "",
        provenance.weights or "",
    ]
    return " ".join(words).encode()[:ROOM].strip()


def decode(text: bytes, grid: Grid) -> Provenance | None:
    """None if the text is not mrsr's, or another tool has since changed the grid."""
    with suppress(ValueError, KeyError):
        name, version, command, mark, axes, noise, *rest = text.decode().split()
        if name == "mrsr" and mark[1:] == _mark(grid):
            kinds = {kind[0]: kind for kind in RECORDED_KINDS}
            profiles = (None if w == NONE else Profile(kinds[w[:1]], float(w[1:])) for w in axes.split(","))
            model, weights, *_ = *rest, None, None
            return Provenance(
                command,
                model,
                weights,
                acquisition=RecordedAcquisition(tuple(profiles), float(noise)),
                known_from=KNOWN_FROM[mark[0]],
                version=version,
            )
    return None


def _mark(grid: Grid) -> str:
    # The offset keeps round voxel sizes away from where rounding tips.
    sizes = np.round(50 * np.log(grid.voxel) + 0.137).astype(int).tolist()
    return f"{zlib.crc32(repr((grid.shape, sizes)).encode()) & 0xFFFF:04x}"
