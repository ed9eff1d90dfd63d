"""Digests by which an output knows what it was made from, without holding a name or a path."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mrsr.image.volume import Volume
from mrsr.io import bids, files, gradients, sidecar


def of_bytes(*parts: bytes | memoryview) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:16]


def of_scan(volume: Volume, path: files.Location | None, partners: Sequence[str] = ()) -> dict[str, str]:
    """The provenance's `source` and `metadata`, for an output of the scan that was read from `path`.

    `partners` are the files of any other scans that went into it.
    """
    voxels = np.ascontiguousarray(volume.data.T).data.cast("B")
    acquisition = volume.provenance and volume.provenance.own_acquisition.to_record()
    described = [volume.grid.affine.astype("<f4").tobytes(), repr(acquisition).encode()]
    if path is not None and path != files.PIPE:
        beside = [*sidecar.paths(path), *gradients.beside(path).values(), *bids.asl_contexts(Path(path))]
        described += map(files.held, beside)
    # In no order, since theirs changes no output.
    held = ([Path(p), *files.voxels_of(p), *sidecar.paths(p)] for p in partners)
    described += sorted(of_bytes(*map(files.held, paths)).encode() for paths in held)
    return {"source": of_bytes(repr(volume.data.shape).encode(), voxels), "metadata": of_bytes(*described)}
