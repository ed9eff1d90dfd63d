"""The `mrsr` command: finds a subcommand, and turns failures into one line and an exit status."""

import gc
import importlib
import logging
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from mrsr import __version__
from mrsr.cli import options
from mrsr.utils import resources
from mrsr.utils.errors import InputError

COMMANDS = (
    "infer",
    "fuse",
    "denoise",
    "uncertainty",
    "report",
    "register",
    "downsample",
    "train",
    "split",
    "metrics",
    "ttest",
    "summary",
    "plot",
    "info",
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(importlib.import_module(f"mrsr.cli.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with options.as_usage():
                return super().invoke(ctx)
        except InputError as error:
            options.report(error)
        except MemoryError:
            options.report("out of memory; in training, lower --micro-batch or --patch")
        except KeyboardInterrupt:
            raise SystemExit(128 + signal.SIGINT) from None
        raise SystemExit(1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="mrsr")
@options.quiet
def main() -> None:
    """Make MRI scans finer and cleaner: same contrast, same place, offline.

    A file named - is standard input or output.

    Example: mrsr infer thick.nii.gz 1mm.nii.gz
    """


def run() -> None:
    """Run `main` as a process of its own."""
    # Python leaves a closed stream as None, which libraries do not expect.
    sys.stderr = sys.stderr or Path(os.devnull).open("w", errors="replace")  # noqa: SIM115
    logging.basicConfig(format="mrsr: %(message)s")
    logging.getLogger("mrsr").setLevel(logging.INFO)
    # A closed pipe ends mrsr as it ends other Unix tools. SIGTERM unwinds, to leave no partial file.
    if hasattr(signal, "SIGPIPE"):  # Windows has none
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    resources.spare_page_faults()
    # Importing torch makes so many objects that collecting at the usual pace slows it.
    gc.set_threshold(200_000)
    try:
        main(prog_name="mrsr")
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else 1
    except OSError as error:
        options.report(error)
        status = 1
    with suppress(OSError):
        sys.stderr.flush()
    # Every file is closed by now, and tearing torch down would take longer than writing them did.
    os._exit(status)
