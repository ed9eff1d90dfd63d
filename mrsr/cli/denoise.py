"""`mrsr denoise`."""

import click

from mrsr import registry
from mrsr.cli import batch, options
from mrsr.utils.runtime import Runtime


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
    type=float,
    metavar="S",
    help="The noise's standard deviation, in the scan's units.  [default: estimated, place by place]",
)
@options.noise_model
@click.option(
    "--apart", is_flag=True, help="Denoise each volume of a series by itself, and do not pool them."
)
@click.option("--residual", type=options.FILE, metavar="FILE", help="Also write what was removed.")
@click.option(
    "--noise-map", type=options.FILE, metavar="FILE", help="Also write the noise's standard deviation."
)
@options.kind
@batch.arguments
@options.runtime
def denoise(
    method: str,
    sigma: float | None,
    noise_model: str | None,
    apart: bool,
    residual: str | None,
    noise_map: str | None,
    kind: str,
    scans: batch.Scans,
    runtime: Runtime,
) -> None:
    """Remove a scan's noise, and the bias that Rician noise gives it.

    The volumes of a series are pooled. With --out-dir, --residual and --noise-map name folders too.

    Example: mrsr denoise t2.nii.gz - | mrsr infer - t2_1mm.nii.gz
    """
    from mrsr import api

    command = api.Denoise(
        method,
        sigma=sigma,
        noise_model=noise_model,
        kind=kind,
        apart=apart,
        residual=bool(residual),
        noise_map=bool(noise_map),
        runtime=runtime,
    )
    jobs = scans.plan(
        {"desc": "denoised"}, (residual, {"desc": "noise"}), third=(noise_map, {"desc": "sigma"})
    )
    scans.run(jobs, command).check()
