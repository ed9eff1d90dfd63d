"""`mrsr downsample`."""

from typing import Any

import click

from mrsr.cli import batch, options
from mrsr.image.acquisition import KINDS, SLICE_KINDS
from mrsr.utils import checks


@click.command()
@options.factor("How many times coarser")
@options.voxel
@click.option(
    "--acquisition",
    type=click.Choice(KINDS),
    help="fslpy's blur, truncated k-space, or a slice profile.  [default: fsl; box with --slice-thickness]",
)
@options.slice_thickness
@click.option(
    "--profile-width",
    type=options.Number(*checks.PROFILE_WIDTHS),
    metavar="VOXELS",
    help="The width of a gaussian or box on every axis, in coarse voxels.  [default: 1]",
)
@click.option(
    "--noise",
    type=options.Number(0, 100),
    default=0.0,
    metavar="PERCENT",
    help="The noise's standard deviation, relative to bright tissue.",
)
@options.noise_model
@options.seed
@batch.arguments
@options.threads
@options.quiet
def downsample(**given: Any) -> None:
    """Simulate a scan with larger voxels.

    The acquisition is recorded in the output's header, where `mrsr infer` finds it.

    Example: mrsr downsample --factor 1,1,4 --acquisition gaussian t1.nii.gz - | mrsr info -
    """
    scans = options.take(batch.Batch, given)
    options.exclusive(factor=given["factor"], voxel=given["voxel"])
    options.check_slices(given)
    if given["profile_width"] and given["acquisition"] not in SLICE_KINDS:
        raise click.UsageError("--profile-width needs --acquisition gaussian or box")
    if not (given["factor"] or given["voxel"]):
        raise click.UsageError("give --factor or --voxel")

    from mrsr import api

    scans.run(scans.plan({"res": "lo"}), api.Downsample(**options.stated(given))).check()
