"""The processes that `torchrun` started, or this one alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed

from mrsr.neural import device as devices
from mrsr.utils.errors import InputError


@dataclass(frozen=True)
class Processes:
    rank: int
    size: int
    device: torch.device

    def highest(self, *values: float) -> list[float]:
        """Each value's maximum over the processes, so that all of them decide alike."""
        if self.size == 1:
            return list(values)
        tensor = torch.tensor(values, dtype=torch.float64, device=self.device)
        distributed.all_reduce(tensor, distributed.ReduceOp.MAX)
        return tensor.tolist()


@contextmanager
def joined(device_name: str) -> Iterator[Processes]:
    size = int(os.environ.get("WORLD_SIZE", 1))
    if size == 1 or "TORCHELASTIC_RUN_ID" not in os.environ:
        yield Processes(0, 1, devices.choose(device_name))
        return
    if device_name == "mps":
        raise InputError("processes cannot share a batch on --device mps; run mrsr without torchrun")
    device = devices.choose(device_name, int(os.environ["LOCAL_RANK"]))
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Processes(distributed.get_rank(), size, device)
    finally:
        distributed.destroy_process_group()
