"""Networks by name: the file `NAME.py` here defines the class whose name is NAME, in any case."""

import importlib
from typing import Any

from mrsr.neural.networks.base import Network
from mrsr.neural.networks.noise_estimator import Gauge
from mrsr.registry import networks
from mrsr.utils.errors import InputError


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
