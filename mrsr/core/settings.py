"""Checks on values that both the options and the Python API take. It loads no numerical library."""

from collections.abc import Iterable, Sequence

from mrsr.core.errors import InputError


def sizes(name: str, given: Iterable[float]) -> tuple[float, ...]:
    """Factors or voxel sizes: one for all axes, or one for each."""
    numbers = tuple(map(float, given))
    if len(numbers) not in (1, 3) or not all(1e-4 <= number <= 1e4 for number in numbers):
        raise InputError(f"{name} is not one positive number or three, such as 2.5 or 1,1,4")
    return numbers


def strengths(given: Iterable[float]) -> list[float]:
    numbers = list(given)
    if not all(0 < number < 1 for number in numbers):
        raise InputError("strengths must be numbers between 0 and 1, such as 0.05,0.1")
    return numbers


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise InputError(f"{name} {value!r} is not one of {', '.join(map(str, choices))}")
