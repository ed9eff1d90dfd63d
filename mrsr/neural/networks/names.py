"""Networks by name: the file `NAME.py` here defines the class whose name is NAME, in any case."""

import importlib
from typing import Any

from mrsr.core.errors import InputError
from mrsr.models import networks
from mrsr.neural.gauge import Gauge
from mrsr.neural.networks.base import Network


def build(name: str, config: dict[str, Any], task: str = "super-resolve") -> Network:
    network = kind(name)(**config)
    if task == "denoise":
        network.gauge = Gauge()
    return network


def kind(name: str) -> type[Network]:
    if name not in networks():
        raise InputError(f"there is no network called {name!r}; choose from {', '.join(networks())}")
    module = importlib.import_module(f"{__package__}.{name}")
    return next(value for key, value in vars(module).items() if key.lower() == name)
