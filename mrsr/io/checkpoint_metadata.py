"""A checkpoint's description of itself: JSON in the metadata of its safetensors file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from mrsr.utils.errors import InputError, concerning

FORMAT = 1
KEY = "mrsr"


@dataclass(frozen=True)
class CheckpointMetadata:
    network: str
    config: dict[str, Any] = field(default_factory=dict)
    task: str = "super-resolve"
    wrapper: str = "residual"
    training: dict[str, Any] = field(default_factory=dict)

    def encoded(self) -> dict[str, str]:
        return {KEY: json.dumps({"format": FORMAT} | asdict(self))}


@contextmanager
def opened(path: Path, framework: str) -> Iterator[tuple[CheckpointMetadata, Any]]:
    """Yield a checkpoint's metadata and its safetensors handle. Nothing is ever unpickled."""
    with concerning(path):
        try:
            with safe_open(path, framework) as handle:
                yield _parse(handle.metadata() or {}), handle
        except SafetensorError as error:
            raise InputError(
                f"not a whole safetensors checkpoint ({error}); pickled ones such as .pt are never loaded"
            ) from error


def _parse(stored: dict[str, str]) -> CheckpointMetadata:
    try:
        fields = json.loads(stored[KEY])
        if (version := fields.pop("format")) > FORMAT:
            raise InputError(f"it has format {version} and this mrsr reads up to {FORMAT}; upgrade mrsr")
        metadata = CheckpointMetadata(**fields)
        match metadata:
            case CheckpointMetadata(network=str(), config={}, task=str(), wrapper=str(), training={}):
                return metadata
    except KeyError, ValueError, TypeError, AttributeError:
        pass
    raise InputError("it does not say which mrsr network it holds; give a file written by `mrsr train`")
