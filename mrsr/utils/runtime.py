"""Where and how hard to compute. None of it changes a result beyond rounding."""

import re
from dataclasses import dataclass

from mrsr.utils.errors import InputError

DEVICES = r"auto|cpu|mps|cuda(:(0|[1-9]\d?))?"


@dataclass(frozen=True)
class Runtime:
    """`max_memory` is in bytes; without it, the limit is the job's or the machine's."""

    device: str = "auto"
    max_memory: int | None = None
    quiet: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(DEVICES, self.device):
            raise InputError(f"{self.device!r} is not auto, cpu, cuda, cuda:N or mps")
