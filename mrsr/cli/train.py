"""`mrsr train`."""

import re
from pathlib import Path
from typing import Any

import click

from mrsr import models
from mrsr.cli import options
from mrsr.core import files
from mrsr.core.recipe import Recipe

COUNT = click.IntRange(min=1)
SECONDS = {"h": 3600, "m": 60, "s": 1, "": 1}


def _duration(value: str) -> float:
    parts = re.findall(r"(\d+(?:\.\d+)?)([hms]?)", value)
    seconds = sum(float(number) * SECONDS[unit] for number, unit in parts)
    if "".join(map("".join, parts)) != value or not seconds or (len(parts) > 1 and not parts[-1][1]):
        raise ValueError(f"{value!r} is not a time such as 90s, 30m or 1h30m")
    return seconds


@click.command()
@click.option("--model", type=click.Choice(models.networks()), default=models.DEFAULT, show_default=True)
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), metavar="FILE", help="The best checkpoint."
)
@click.option("--init", metavar="NAME|FILE", help="Start from a shipped model or a checkpoint.")
@click.option("--resume", is_flag=True, help="Continue the run that wrote --out, if there is one.")
@click.option(
    "--max-time",
    type=_duration,
    metavar="TIME",
    help="Stop after this long, such as 30m.  [default: 30m without --steps]",
)
@click.option("--steps", type=COUNT, help="The whole run's length, which makes it repeatable.")
@click.option("--patch", type=click.IntRange(16, 256), help=f"Voxels a side.  [default: {Recipe.patch}]")
@click.option("--batch", type=COUNT, help=f"Patches a step.  [default: {Recipe.batch}]")
@click.option(
    "--rate",
    type=options.POSITIVE,
    help=f"The peak learning rate.  [default: {Recipe.rate}; a fifth with --init]",
)
@click.option("--validate-every", type=COUNT, metavar="STEPS", help=f"[default: {Recipe.validate_every}]")
@click.option("--validation-patches", type=COUNT, metavar="N", help=f"[default: {Recipe.validation_patches}]")
@options.seed
@click.argument("scans", type=click.Path(path_type=Path), metavar="MANIFEST.csv|FOLDER")
@options.device
@options.threads
@options.quiet
def train(
    model: str,
    out: Path,
    init: str | None,
    resume: bool,
    max_time: float | None,
    scans: Path,
    device: str,
    **settings: Any,
) -> None:
    """Train a network on sharp scans.

    Beside the checkpoint go a CSV log, the split of the subjects, and the state that --resume reads.
    Ctrl-C or SIGTERM saves that state.

    Example: mrsr train --model lean --max-time 30m --out mine.safetensors scans/
    """
    from mrsr.core import dataset
    from mrsr.core.runtime import Runtime

    files.check_writable(out)
    settings = {name: value for name, value in settings.items() if value is not None}
    entries = dataset.load(scans, settings.get("seed", Recipe.seed))
    start = None if init is None else models.locate(init)

    from mrsr.neural.train import train as run

    stopped = run(
        model, entries, out, settings, Runtime(device, quiet=options.is_quiet()), max_time, start, resume
    )
    if stopped:
        options.log.info("%s: stopped and saved; --resume continues", out)
        raise SystemExit(128 + stopped)
