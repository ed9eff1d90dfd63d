"""Arguments and flags that commands share. Importing this loads no numerical library."""

import logging
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import reduce
from typing import Any

import click
from click.shell_completion import CompletionItem

from mrsr.image.acquisition import NOISE_MODELS, check_thickness
from mrsr.utils import checks, resources
from mrsr.utils.errors import InputError
from mrsr.utils.runtime import Runtime

Decorator = Callable[[Any], Any]
log = logging.getLogger("mrsr")


def report(error: object) -> None:
    """Print a failure on one line, even under --quiet."""
    log.error("error: %s", " ".join(str(error).splitlines()))


def fail_on(failures: Sequence[InputError], total: int) -> None:
    """End a cohort's run by listing what failed, if anything did."""
    for failure in failures:
        report(failure)
    if failures and total == 1:
        raise SystemExit(1)
    if failures:
        raise InputError(f"{len(failures)} of {total} scans failed")


def together(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


def take(kind: Any, given: dict[str, Any]) -> Any:
    """Move the options that are fields of a dataclass into one."""
    return kind(**{field.name: given.pop(field.name) for field in fields(kind)})


def stated(given: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value is not None}


def with_runtime(given: dict[str, Any]) -> dict[str, Any]:
    rest = dict(given)
    return {"runtime": Runtime(rest.pop("device"), rest.pop("max_memory"), is_quiet()), **rest}


def completing(names: Sequence[str]) -> Callable[..., list[CompletionItem]]:
    """Complete one of `names`, or else a file's."""
    return lambda _ctx, _param, start: (
        [CompletionItem(name) for name in names if name.startswith(start)] or [CompletionItem(start, "file")]
    )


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
    with as_usage():
        return checks.sizes(repr(value), re.split("[,x×]", value))


def _device(value: str) -> str:
    with as_usage():
        return Runtime(value).device


def _limit_threads(_ctx: click.Context, _param: click.Parameter, count: int | None) -> None:
    resources.use_threads(count)


def _bytes(value: str) -> int:
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([MGT])(?:I?B)?", value.upper())
    if not match or not float(match[1]):
        raise ValueError(f"{value!r} is not an amount such as 800M or 4G")
    return math.ceil(float(match[1]) * 1024 ** (2 + "MGT".index(match[2])))


def _silence(_ctx: click.Context, _param: click.Parameter, on: bool) -> None:
    if on:
        log.setLevel(logging.ERROR)


def is_quiet() -> bool:
    return not log.isEnabledFor(logging.INFO)


@contextmanager
def as_usage(kind: type[click.UsageError] = click.BadParameter) -> Iterator[None]:
    """Report a library's refusal of an option as bad usage."""
    try:
        yield
    except InputError as error:
        raise kind(str(error)) from None


def check_slices(given: dict[str, Any]) -> None:
    with as_usage(click.UsageError):
        check_thickness(given["acquisition"], given["slice_thickness"])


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
    type=POSITIVE,
    metavar="MM",
    help="Where it differs from the slices' spacing.",
)
noise_model = click.option(
    "--noise-model",
    type=click.Choice(NOISE_MODELS),
    help="[default: rician; gaussian if the scan is not a magnitude image]",
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, checks.SEEDS[-1]),
    metavar="N",
    help="Seeds all randomness.  [default: 0]",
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
max_memory = click.option(
    "--max-memory",
    type=_bytes,
    metavar="SIZE",
    help="Fit tiles within this, such as 4G.  [default: what the job was given]",
)
runtime = together(device, threads, max_memory, quiet)
