"""Arguments and flags that commands share. Importing this loads no numerical library."""

import logging
import math
import os
import re
from collections.abc import Callable
from typing import Any

import click

from mrsr.core.protocol import KINDS, SLICE_KINDS

Decorator = Callable[[Any], Any]
log = logging.getLogger("mrsr")


def report(error: object) -> None:
    """Print a failure on one line, even under --quiet."""
    log.error("error: %s", " ".join(str(error).splitlines()))


class Number(click.FloatRange):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number", param, ctx)
        return number


FILE = click.Path(allow_dash=True, readable=False)  # the readers report what is wrong with it
POSITIVE = Number(min=0, min_open=True)


def _one_or_three(value: str) -> tuple[float, ...]:
    numbers = tuple(float(part) for part in re.split("[,x×]", value))
    if len(numbers) not in (1, 3) or not all(1e-4 <= number <= 1e4 for number in numbers):
        raise ValueError(f"{value!r} is not one positive number or three, such as 2.5 or 1,1,4")
    return numbers


def _device(value: str) -> str:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9]\d?))?", value):
        raise ValueError(f"{value!r} is not auto, cpu, cuda, cuda:N or mps")
    return value


def _limit_threads(_ctx: click.Context, _param: click.Parameter, count: int | None) -> None:
    """The numerical libraries read these when they load, which is after options are parsed."""
    if count:
        for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
            os.environ[name] = str(count)


def _silence(_ctx: click.Context, _param: click.Parameter, on: bool) -> None:
    if on:
        log.setLevel(logging.ERROR)


def is_quiet() -> bool:
    return not log.isEnabledFor(logging.INFO)


def check_thickness(kind: str | None, thickness: float | None) -> None:
    if thickness is not None and kind in set(KINDS) - set(SLICE_KINDS):
        raise click.UsageError(
            f"--slice-thickness needs --acquisition {' or '.join(SLICE_KINDS)}, not {kind}"
        )


def exclusive(**given: object) -> None:
    names = [f"--{name}" for name, value in given.items() if value is not None]
    if len(names) > 1:
        raise click.UsageError(f"give only one of {' and '.join(names)}")


def factor(meaning: str) -> Decorator:
    return click.option(
        "--factor", type=_one_or_three, metavar="F", help=f"{meaning}: 2.5, or 1,1,4 by axis."
    )


def score_tables(command: Any) -> Any:
    """CSV files from `metrics`, and the score to take from them."""
    command = click.argument("tables", nargs=-1, required=True, type=FILE, metavar="CSV...")(command)
    return click.option("--metric", metavar="NAME", help="The column of scores.  [default: ssim, else psnr]")(
        command
    )


by = click.option(
    "--by", multiple=True, metavar="COLUMN", help="Take each value of this column apart. May be repeated."
)
voxel = click.option(
    "--voxel", type=_one_or_three, metavar="MM", help="The output's voxel size: one number or three."
)
slice_thickness = click.option(
    "--slice-thickness",
    "thickness",
    type=POSITIVE,
    metavar="MM",
    help="Where it differs from the slices' spacing.",
)
seed = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", help="Seeds all randomness.  [default: 0]"
)
device = click.option(
    "--device",
    type=_device,
    default="auto",
    metavar="NAME",
    help="auto (a GPU if there is one), cpu, cuda[:N] or mps.",
)
threads = click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    metavar="N",
    callback=_limit_threads,
    expose_value=False,
    help="CPU threads.  [default: the cores that the job was given]",
)
quiet = click.option(
    "-q", "--quiet", is_flag=True, callback=_silence, expose_value=False, help="Print only errors."
)
