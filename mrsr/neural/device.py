"""Where networks run, and in what precision."""

import logging
import re
import traceback
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch

from mrsr.utils.errors import InputError

log = logging.getLogger(__name__)

# The memory that torch takes once it has run a network. A build for GPUs loads their libraries in any case.
TORCH_MEMORY = (590 if torch.version.cuda or torch.version.hip else 192) * 2**20
# Only CUDA's caching allocator raises OutOfMemoryError. These are the words of the CPU's allocator on Unix
# and Windows, of CUDA itself, cuBLAS and cuDNN, and of MPS.
OUT_OF_MEMORY = re.compile(
    "allocate memory|not enough memory|bad.alloc|out of memory|ALLOC(ATION)?_FAILED"
    "|NOT_INITIALIZED when calling `cublasCreate|Invalid buffer size"
)


def choose(name: str, local_rank: int | None = None) -> torch.device:
    """Return the device for `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.

    Of the processes on one machine, each has the CUDA device of its `local_rank`.
    """
    device = torch.device("cuda" if name == "auto" else name)
    if device.type == "mps" and not torch.mps.device_count():
        raise InputError("there is no device mps: torch sees 0 of that kind; use --device cpu")
    if device.type != "cuda":
        return device
    device = device if local_rank is None else torch.device("cuda", local_rank)
    if fault := _cuda_fault(device):
        advice = "install a build of torch that suits the card and its driver"
        if name != "auto":
            raise InputError(f"{device} cannot be used ({fault}); use --device cpu, or {advice}")
        log.warning("using the CPU, since the GPU cannot be used (%s); if this lasts, %s", fault, advice)
        return torch.device("cpu")
    if name == "auto" and not _cuda_count():
        return torch.device("cpu")
    if (device.index or 0) >= (count := _cuda_count()):
        raise InputError(f"there is no device {device}: torch sees {count} of that kind; use --device cpu")
    torch.backends.cudnn.deterministic = True
    return device


def _cuda_count() -> int:
    """torch's own count comes from NVML, which also lists cards that CUDA cannot start."""
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def _cuda_fault(device: torch.device) -> str | None:
    """Why a card that is there cannot run a network.

    torch only warns of a bad driver, and calls a card available even if it has no kernels for it.
    """
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        if (device.index or 0) >= _cuda_count():
            return _first_sentence(warned[0].message) if warned else None
        try:
            ones = torch.ones(1, 1, 3, 3, 3, device=device)
            torch.conv3d(ones, ones).item()
        except Exception as error:  # a failed start is raised as any of several unrelated types
            return _first_sentence(error)
    return None


def _first_sentence(message: object) -> str:
    return re.split(r"\.\s|\n| \(Triggered", str(message).strip())[0]


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or bool(OUT_OF_MEMORY.search(str(error)))


@contextmanager
def memory_errors() -> Iterator[None]:
    """Raise torch's ways of running out of memory as Python's."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        # A cohort keeps its failures to the end, and their frames would keep the tensors.
        traceback.clear_frames(error.__traceback__)
        raise MemoryError from error


def precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device) -> AbstractContextManager[object]:
    dtype = precision(device)
    return nullcontext() if dtype == torch.float32 else torch.autocast(device.type, dtype)
