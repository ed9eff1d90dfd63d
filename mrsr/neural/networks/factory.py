"""Networks by name."""

from pkgutil import resolve_name
from typing import Any

from mrsr.neural.networks.base import Network
from mrsr.neural.networks.gate import Gate
from mrsr.neural.networks.noise_estimator import NoiseEstimator
from mrsr.neural.networks.specialists import Specialists
from mrsr.registry import NETWORKS
from mrsr.utils.errors import InputError


def build(name: str, config: dict[str, Any], task: str = "super-resolve") -> Network:
    if task == "guide":
        return Gate(**config)
    own = {key: value for key, value in config.items() if key != "specialists"}
    network = kind(name)(**own)
    if config.get("specialists"):
        network = Specialists(network, kind(name)(**own))
    if task == "denoise":
        network.gauge = NoiseEstimator()
    return network


def kind(name: str) -> type[Network]:
    if name not in NETWORKS:
        raise InputError(f"there is no network called {name!r}; choose from {', '.join(NETWORKS)}")
    return resolve_name(NETWORKS[name])
