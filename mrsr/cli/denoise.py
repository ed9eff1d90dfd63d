"""`mrsr denoise`."""

from typing import Any

import click

from mrsr import registry
from mrsr.cli import batch, options


@click.command()
@click.option(
    "--method",
    default=registry.DENOISER,
    show_default=True,
    metavar="NAME|FILE",
    shell_complete=options.completing(registry.DENOISERS),
    help=f"{', '.join(registry.DENOISERS)}, or a checkpoint.",
)
@click.option(
    "--sigma",
    type=options.POSITIVE,
    metavar="S",
    help="The noise's standard deviation, in the scan's units.  [default: estimated, place by place]",
)
@options.noise_model
@click.option("--residual", type=options.FILE, metavar="FILE", help="Also write what was removed.")
@batch.arguments
@options.runtime
def denoise(residual: str | None, **given: Any) -> None:
    """Remove a scan's noise, and the bias that Rician noise gives it.

    With --out-dir, --residual names a folder too.

    Example: mrsr denoise t2.nii.gz - | mrsr infer - t2_1mm.nii.gz
    """
    scans = options.take(batch.Batch, given)

    from mrsr import api

    jobs = scans.plan({"desc": "denoised"}, (residual, {"desc": "noise"}))
    scans.run(jobs, api.Denoise(residual=bool(residual), **options.with_runtime(given))).check()
