"""`mrsr infer`."""

from pathlib import Path

import click

from mrsr import models
from mrsr.cli import batch, options
from mrsr.core import files
from mrsr.core.errors import concerning
from mrsr.core.protocol import KINDS


@click.command()
@click.option(
    "--model",
    default=models.DEFAULT,
    show_default=True,
    metavar="NAME|FILE",
    help=f"{', '.join([*models.shipped(), *models.LINEAR])}, or a checkpoint.",
)
@options.factor("How many times finer")
@options.voxel
@click.option("--like", metavar="GRID", type=options.FILE, help="Write on this scan's grid.")
@click.option(
    "--acquisition",
    "kind",
    type=click.Choice(["auto", *KINDS]),
    default="auto",
    help="How the scan was made. auto asks the header's record, then the JSON sidecar, then the voxels.",
)
@options.slice_thickness
@batch.arguments
@options.device
@options.threads
@options.quiet
def infer(
    model: str,
    factor: tuple[float, ...] | None,
    voxel: tuple[float, ...] | None,
    like: str | None,
    kind: str,
    thickness: float | None,
    paths: tuple[str, ...],
    out_dir: Path | None,
    device: str,
) -> None:
    """Restore a coarse scan on a finer grid.

    With no grid option, every axis coarser than 1.1 mm becomes 1 mm.

    Example: mrsr infer --voxel 1 t2.nii.gz t2_1mm.nii.gz
    """
    options.exclusive(factor=factor, voxel=voxel, like=like)
    options.check_thickness(kind, thickness)
    if like == files.PIPE == paths[0]:
        raise click.UsageError("only one of --like and IN can be -")

    from mrsr.core import nifti, sidecar, targets
    from mrsr.core.hints import Hints
    from mrsr.core.runtime import Runtime
    from mrsr.core.volume import Volume
    from mrsr.restore import Upsampler

    jobs = batch.plan(paths, out_dir, like)
    grid = None if like is None else nifti.read_grid(like)
    upsample = Upsampler(model, Runtime(device, quiet=options.is_quiet()))

    def convert(volume: Volume, source: str) -> Volume:
        hints = (
            Hints(kind, thickness)
            if model in models.INTERPOLATORS
            else Hints(kind, thickness, sidecar.beside(source))
        )
        with concerning(files.describe(source)):
            if factor:
                return upsample(volume, targets.scaled(volume.grid, [1 / f for f in factor]), hints)
            result = upsample(volume, targets.with_voxel(volume.grid, voxel) if voxel else grid, hints)
        if not (voxel or grid) and result.grid.matches(volume.grid):
            options.log.info(
                "%s: no axis is coarser than %g mm, so it is written unchanged; --factor or --voxel go finer",
                files.describe(source),
                targets.COARSE,
            )
        return result

    batch.run(jobs, convert)
