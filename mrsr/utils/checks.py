"""Checks on the options of `mrsr.api`."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import inf
from typing import Any

from mrsr.utils.errors import OptionError

SIZES = (1e-4, 1e4)
SEEDS = (0, 2**32 - 1)


def sizes(name: str, given: Any) -> tuple[float, ...]:
    """Factors or voxel sizes: one for all axes, or one for each. Empty if not given."""
    if given is None:
        return ()
    numbers = _numbers(given)
    if len(numbers) not in (1, 3) or not all(SIZES[0] <= number <= SIZES[1] for number in numbers):
        raise OptionError(
            f"`{name}` is not one number or three, from {SIZES[0]:g} to {SIZES[1]:g}, such as 2.5 or 1,1,4"
        )
    return numbers


def fractions(name: str, given: Iterable[Any]) -> tuple[float, ...]:
    numbers = _numbers(given)
    if not numbers or not all(0 < number < 1 for number in numbers):
        raise OptionError(f"`{name}` must be numbers between 0 and 1, such as 0.05,0.1")
    return numbers


def positive(**given: Any) -> None:
    """Each is one positive number, or None."""
    for name, value in given.items():
        if value is not None and [0 < number < inf for number in _numbers(value)] != [True]:
            raise OptionError(f"`{name}` {value} is not one positive number")


def within(name: str, value: float, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        raise OptionError(f"`{name}` {value} is not from {lowest} to {highest}")


def choice(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise OptionError(f"`{name}` {value!r} is not one of {', '.join(map(str, filter(None, choices)))}")


def exclusive(**given: object) -> None:
    names = [f"`{name}`" for name, value in given.items() if value is not None]
    if len(names) > 1:
        raise OptionError(f"give only one of {' and '.join(names)}")


def _numbers(given: Any) -> tuple[float, ...]:
    """Empty, unless it is a number or holds only numbers."""
    with suppress(TypeError, ValueError):
        return (float(given),)
    with suppress(TypeError, ValueError):
        return () if isinstance(given, str) else tuple(map(float, given))
    return ()
