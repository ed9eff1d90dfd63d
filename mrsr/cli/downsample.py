"""`mrsr downsample`."""

from pathlib import Path

import click

from mrsr.cli import batch, options
from mrsr.core import files
from mrsr.core.errors import concerning
from mrsr.core.protocol import KINDS


@click.command()
@options.factor("How many times coarser")
@options.voxel
@click.option(
    "--acquisition",
    "kind",
    type=click.Choice(KINDS),
    help="fslpy's blur, truncated k-space, or a slice profile.  [default: fsl; box with --slice-thickness]",
)
@options.slice_thickness
@click.option(
    "--noise",
    type=options.Number(0, 100),
    default=0.0,
    metavar="PERCENT",
    help="The noise's standard deviation, relative to bright tissue.",
)
@click.option(
    "--noise-model",
    type=click.Choice(["rician", "gaussian"]),
    help="[default: rician; gaussian if the scan has negative values]",
)
@options.seed
@batch.arguments
@options.threads
@options.quiet
def downsample(
    factor: tuple[float, ...] | None,
    voxel: tuple[float, ...] | None,
    kind: str | None,
    thickness: float | None,
    noise: float,
    noise_model: str | None,
    seed: int | None,
    paths: tuple[str, ...],
    out_dir: Path | None,
) -> None:
    """Simulate a scan with larger voxels.

    The acquisition is recorded in the output's header, where `mrsr infer` finds it.

    Example: mrsr downsample --factor 1,1,4 --acquisition gaussian t1.nii.gz - | mrsr info -
    """
    options.exclusive(factor=factor, voxel=voxel)
    options.check_thickness(kind, thickness)
    if not (factor or voxel):
        raise click.UsageError("give --factor or --voxel")

    from mrsr.core import simulate, targets
    from mrsr.core.volume import Volume

    kind = kind or ("fsl" if thickness is None else "box")

    def convert(volume: Volume, source: str) -> Volume:
        with concerning(files.describe(source)):
            grid = (
                targets.with_voxel(volume.grid, voxel)
                if voxel
                else targets.scaled(volume.grid, factor or [1])
            )
            return simulate.scan(volume, grid, kind, thickness, noise, noise_model, seed or 0)

    batch.run(batch.plan(paths, out_dir), convert)
