"""Facts about a scan or a model, as `info` shows them."""

import re
from math import isnan, prod
from pathlib import Path
from typing import Any

import nibabel as nib

from mrsr import registry
from mrsr.estimation import acquisition, kind
from mrsr.estimation.content import Content
from mrsr.image.intensity import Scale
from mrsr.io import checkpoint_metadata, files, images, sidecar
from mrsr.utils.errors import concerning

NOT_PARAMETERS = re.compile(r"^optimiser\.|\.running_|\.num_batches")


def is_checkpoint(name: str) -> bool:
    """A safetensors file is a length and then JSON."""
    if name == files.PIPE or not Path(name).is_file():
        return False
    with files.reading(name) as stream:
        return stream.read(10)[4:] == b'\0\0\0\0{"' or name.endswith((".safetensors", ".pt", ".pth"))


def model(name: str) -> dict[str, Any]:
    with checkpoint_metadata.opened(registry.locate(name), "numpy") as (metadata, handle):
        sizes = {key: prod(handle.get_slice(key).get_shape()) for key in handle.keys()}  # noqa: SIM118
    learnt = sum(size for key, size in sizes.items() if not NOT_PARAMETERS.search(key))
    training = {key: value for key, value in metadata.training.items() if key != "progress"}
    return {
        "network": metadata.network,
        "task": metadata.task,
        "parameters": learnt,
        "values": sum(sizes.values()),
    } | training


def scan(source: str) -> dict[str, Any]:
    volume = images.read(source)
    grid = volume.grid
    with concerning(files.describe(source)):
        content = Content.from_volume(volume, suggested=kind.named(source))
        standard = content.standard()
        parameters = acquisition.resolve(standard, acquisition.Overrides(sidecar=sidecar.beside(source)))
    made = volume.provenance and {"version": volume.provenance.version} | volume.provenance.method_record()
    return {
        "shape": list(volume.data.shape),
        "voxel_mm": grid.voxel.tolist(),
        "orientation": "".join(nib.aff2axcodes(grid.affine)),
        "thick_axis": grid.thick_axis,
        "range": {"from": float(volume.data.min()), "to": float(volume.data.max())},
        "kind": content.kind,
        "background": None
        if content.mask is None
        else "NaN"
        if isnan(content.background)
        else content.background,
        "acquisition": [str(profile) for profile in parameters.profiles],
        "measured_band": list(parameters.bands),
        "known_from": parameters.origin,
        "noise": parameters.noise,
        "noise_percent": 100 * parameters.noise / Scale.from_data(standard.data).bright,
    } | ({"made_by_mrsr": made} if made else {})
