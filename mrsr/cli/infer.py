"""`mrsr infer`."""

from typing import Any

import click

from mrsr import registry
from mrsr.cli import batch, options
from mrsr.image.acquisition import KINDS
from mrsr.io import files

LABELS = {"res": "hi", "desc": "sr"}

settings = options.together(
    click.option(
        "--model",
        default=registry.DEFAULT,
        show_default=True,
        metavar="NAME|FILE",
        shell_complete=options.completing(registry.upsamplers()),
        help=f"{', '.join(registry.upsamplers())}, or a checkpoint.",
    ),
    options.factor("How many times finer"),
    options.voxel,
    click.option("--like", metavar="GRID", type=options.FILE, help="Write on this scan's grid."),
    click.option(
        "--acquisition",
        type=click.Choice(["auto", *KINDS]),
        default="auto",
        help="How the scan was made. auto asks the header's record, then the JSON sidecar, then the voxels.",
    ),
    options.slice_thickness,
)


@click.command()
@settings
@batch.arguments
@options.runtime
def infer(**given: Any) -> None:
    """Restore a coarse scan on a finer grid.

    With no grid option, every axis coarser than 1.1 mm becomes 1 mm.

    Example: mrsr infer --voxel 1 t2.nii.gz t2_1mm.nii.gz
    """
    scans = options.take(batch.Batch, given)
    check(given, scans)

    from mrsr import api

    jobs = scans.plan(LABELS, kept=[given["like"]], anatomy_only=default_grid(given))
    scans.run(jobs, api.Infer(**arguments(given))).check()


def check(given: dict[str, Any], scans: batch.Batch) -> None:
    options.exclusive(factor=given["factor"], voxel=given["voxel"], like=given["like"])
    options.check_slices(given)
    if [given["like"], given.get("reference"), scans.paths[0]].count(files.PIPE) > 1:
        raise click.UsageError("only one input can be -")


def default_grid(given: dict[str, Any]) -> bool:
    return not (given["factor"] or given["voxel"] or given["like"])


def arguments(given: dict[str, Any]) -> dict[str, Any]:
    """The options as `api.Infer` takes them."""
    from mrsr.io import images

    return options.with_runtime(given) | {"like": given["like"] and images.read_grid(given["like"])}
