"""The methods that mrsr has, by name, and their files. Nothing here needs torch."""

import hashlib
from pathlib import Path

from mrsr.utils.errors import InputError

WEIGHTS = Path(__file__).parent / "weights"
DEFAULT, DENOISER = "lean", "net"
GATE = WEIGHTS / "gate.safetensors"  # the network behind --guide

# The values are for `pkgutil.resolve_name`, so that only what is used gets imported.
NETWORKS = {
    "lean": "mrsr.neural.networks.lean:Lean",
    "rrdb": "mrsr.neural.networks.rrdb:RRDB",
    "shuffleunet": "mrsr.neural.networks.shuffleunet:ShuffleUNet",
    "spsr": "mrsr.neural.networks.spsr:SPSR",
    "unet": "mrsr.neural.networks.unet:UNet",
    "unetmss": "mrsr.neural.networks.unetmss:UNetMSS",
}
SOLVERS = {"sparse": "mrsr.classical.sparse", "nlm3d": "mrsr.classical.nlm3d", "lrtv": "mrsr.classical.lrtv"}
PATCH_PCA = {
    "patch-pca": "mrsr.classical.patch_pca:gated",
    "patch-pca-literal": "mrsr.classical.patch_pca:literal",
}
SHIPPED = ("lean", "rrdb", "spsr", "unet", "unetmss")  # the networks that come with weights for `infer`
INTERPOLATORS = ("nearest", "linear", "spline", "sinc")
LINEAR = (*INTERPOLATORS, "wiener")
UPSAMPLERS = (*SHIPPED, *SOLVERS, *LINEAR)
DENOISERS = (DENOISER, *PATCH_PCA)
UNCERTAINTIES = ("predicted", "dropout", "noise", "flips")
MOTIONS = ("auto", "none", "stack", "slice")  # that `fuse` corrects


def locate(model: str, task: str = "super-resolve") -> Path:
    """Return the checkpoint that a shipped model's name or a path stands for."""
    if model in (*SHIPPED, DENOISER):
        return WEIGHTS / f"{model}.safetensors"
    if Path(model).is_file():
        return Path(model)
    if model in NETWORKS:
        raise InputError(
            f"no weights ship for {model}; give the file from "
            f"`mrsr train --model {model} --task {task} --out {model}.safetensors SCANS` instead"
        )
    choices = DENOISERS if task == "denoise" else UPSAMPLERS
    raise InputError(f"{model}: no such model or file; the models are {', '.join(choices)}")


def identity(model: str) -> tuple[str, str]:
    """A network's name and its weights' hash, for a record. A path can name a person, so it is left out."""
    path = locate(model)
    name = model if path.parent == WEIGHTS and model == path.stem else "checkpoint"
    return name, hashlib.sha256(path.read_bytes()).hexdigest()
