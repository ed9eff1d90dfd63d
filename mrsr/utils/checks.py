"""Checks on values that both the options and the Python API take. It loads no numerical library."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from mrsr.utils.errors import InputError

SIZES = (1e-4, 1e4)
PROFILE_WIDTHS = (0.1, 4.0)
SEEDS = range(2**32)


def sizes(name: str, given: Iterable[Any]) -> tuple[float, ...]:
    """Factors or voxel sizes: one for all axes, or one for each."""
    numbers = _numbers(given)
    if len(numbers) not in (1, 3) or not all(SIZES[0] <= number <= SIZES[1] for number in numbers):
        raise InputError(
            f"{name} is not one number or three, from {SIZES[0]:g} to {SIZES[1]:g}, such as 2.5 or 1,1,4"
        )
    return numbers


def strengths(given: Iterable[Any]) -> tuple[float, ...]:
    numbers = _numbers(given)
    if not numbers or not all(0 < number < 1 for number in numbers):
        raise InputError("strengths must be numbers between 0 and 1, such as 0.05,0.1")
    return numbers


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise InputError(f"{name} {value!r} is not one of {', '.join(map(str, choices))}")


def check_seed(seed: int) -> None:
    if not SEEDS[0] <= seed <= SEEDS[-1]:
        raise InputError(f"seed {seed} is not from {SEEDS[0]} to {SEEDS[-1]}")


def _numbers(given: Iterable[Any]) -> tuple[float, ...]:
    """Empty, unless all are numbers."""
    with suppress(TypeError, ValueError):
        return tuple(map(float, given))
    return ()
