"""The names of models, and their files. Nothing here needs torch."""

import pkgutil
from pathlib import Path

from mrsr.core.errors import InputError

PACKAGE = Path(__file__).parent
WEIGHTS = PACKAGE / "weights"
DEFAULT = "lean"
INTERPOLATORS = ("nearest", "linear", "spline", "sinc")
LINEAR = (*INTERPOLATORS, "wiener")


def networks() -> list[str]:
    """The architectures: a file each in `neural/networks`."""
    modules = pkgutil.iter_modules([str(PACKAGE / "neural" / "networks")])
    return sorted({module.name for module in modules} - {"base", "blocks", "names"})


def shipped() -> list[str]:
    return [name for name in networks() if (WEIGHTS / f"{name}.safetensors").exists()]


def locate(model: str) -> Path:
    """Return the checkpoint that a shipped model's name or a path stands for."""
    if model in shipped():
        return WEIGHTS / f"{model}.safetensors"
    if Path(model).is_file():
        return Path(model)
    if model in networks():
        raise InputError(
            f"no weights ship for {model}; make some with "
            f"`mrsr train --model {model} --out {model}.safetensors SCANS` and give that file instead"
        )
    raise InputError(f"{model}: no such model or file; the models are {', '.join([*shipped(), *LINEAR])}")
