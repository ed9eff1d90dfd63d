"""`mrsr downsample`."""

import click

from mrsr.cli import batch, options
from mrsr.image.acquisition import KINDS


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
    type=float,
    metavar="VOXELS",
    help="The width of a gaussian or box on every axis, in coarse voxels.  [default: 1]",
)
@click.option(
    "--noise",
    type=float,
    default=0.0,
    metavar="PERCENT",
    help="The noise's standard deviation, relative to bright tissue.",
)
@options.noise_model
@options.seed
@options.kind
@batch.arguments
@options.threads
@options.quiet
def downsample(
    factor: options.Numbers,
    voxel: options.Numbers,
    acquisition: str | None,
    slice_thickness: float | None,
    profile_width: float | None,
    noise: float,
    noise_model: str | None,
    seed: int | None,
    kind: str,
    scans: batch.Scans,
) -> None:
    """Simulate a scan with larger voxels.

    The acquisition is recorded in the output's header, where `mrsr infer` finds it.

    Example: mrsr downsample --factor 1,1,4 --acquisition gaussian t1.nii.gz - | mrsr info -
    """
    from mrsr import api

    command = api.Downsample(
        factor=factor,
        voxel=voxel,
        acquisition=acquisition,
        slice_thickness=slice_thickness,
        profile_width=profile_width,
        noise=noise,
        noise_model=noise_model,
        kind=kind,
        seed=seed or 0,
    )
    scans.run(scans.plan({"res": "lo"}), command).check()
