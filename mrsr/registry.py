"""The names of models, and their files. Nothing here needs torch."""

import hashlib
import pkgutil
from pathlib import Path

from mrsr.utils.errors import InputError

PACKAGE = Path(__file__).parent
WEIGHTS = PACKAGE / "weights"
DEFAULT, DENOISER = "lean", "net"
INTERPOLATORS = ("nearest", "linear", "spline", "sinc")
LINEAR = (*INTERPOLATORS, "wiener")
SOLVERS = ("sparse", "nlm3d", "lrtv")  # a file each in `classical`
PATCH_PCA = ("patch-pca", "patch-pca-literal")
DENOISERS = (DENOISER, *PATCH_PCA)
UNCERTAINTIES = ("predicted", "dropout", "noise", "flips")


def networks() -> list[str]:
    """The architectures: a file each in `neural/networks`."""
    modules = pkgutil.iter_modules([str(PACKAGE / "neural" / "networks")])
    return sorted({module.name for module in modules} - {"base", "blocks", "names"})


def shipped() -> list[str]:
    """The networks that come with weights for `infer`."""
    return [name for name in networks() if (WEIGHTS / f"{name}.safetensors").exists()]


def upsamplers() -> list[str]:
    return [*shipped(), *SOLVERS, *LINEAR]


def locate(model: str, task: str = "super-resolve") -> Path:
    """Return the checkpoint that a shipped model's name or a path stands for."""
    if model in (*shipped(), DENOISER):
        return WEIGHTS / f"{model}.safetensors"
    if Path(model).is_file():
        return Path(model)
    if model in networks():
        raise InputError(
            f"no weights ship for {model}; give the file from "
            f"`mrsr train --model {model} --task {task} --out {model}.safetensors SCANS` instead"
        )
    choices = DENOISERS if task == "denoise" else upsamplers()
    raise InputError(f"{model}: no such model or file; the models are {', '.join(choices)}")


def identity(model: str) -> dict[str, str]:
    """How a record names a network. A path can name a person, so the weights' hash stands for it."""
    path = locate(model)
    name = model if path.parent == WEIGHTS and model == path.stem else "checkpoint"
    return {"model": name, "weights": hashlib.sha256(path.read_bytes()).hexdigest()}
