"""Digests by which an output knows what it was made from, without holding a name or a path."""

import hashlib
from pathlib import Path

import numpy as np

from mrsr.image.volume import Volume
from mrsr.io import bids, files, gradients, sidecar


def of_bytes(*parts: bytes | memoryview) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:16]


def of_scan(volume: Volume, path: files.Location | None) -> dict[str, str]:
    """The provenance's `source` and `metadata`, for an output of the scan that was read from `path`."""
    voxels = np.ascontiguousarray(volume.data.T).data.cast("B")
    acquisition = volume.provenance and volume.provenance.own_acquisition.to_record()
    described = [volume.grid.affine.astype("<f4").tobytes(), repr(acquisition).encode()]
    if path is not None and path != files.PIPE:
        beside = [*sidecar.paths(path), *gradients.beside(path).values(), *bids.asl_contexts(Path(path))]
        described += map(files.held, beside)
    return {"source": of_bytes(repr(volume.data.shape).encode(), voxels), "metadata": of_bytes(*described)}
