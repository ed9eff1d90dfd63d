"""`mrsr uncertainty`."""

import click

from mrsr import registry
from mrsr.cli import batch, infer, options
from mrsr.io import files
from mrsr.utils.runtime import Runtime


@click.command()
@click.option(
    "--method",
    type=click.Choice(registry.UNCERTAINTIES),
    help="[default: predicted, the only calibrated one]",
)
@infer.settings
@click.option("--mean", type=options.FILE, metavar="FILE", help="Also write the restored image.")
@click.option("--variance", is_flag=True, help="Write the square of the standard deviation.")
@click.option("--blocks", type=float, metavar="MM", help="Write a coarse map, of blocks this size.")
@batch.report("Write a row of summaries a scan.")
@click.option(
    "--reference", type=options.FILE, metavar="TRUTH", help="Report how well the map matches the true error."
)
@click.option(
    "--strengths",
    type=options.numbers,
    metavar="LIST",
    help="Dropout's rates or noise's sigmas, a pass each.  [default: 0.01,0.02,0.05,0.1,0.2,0.5]",
)
@click.option("--repeats", type=int, metavar="N", help="Passes a strength.  [default: 1]")
@options.seed
@batch.arguments
@options.runtime
def uncertainty(
    method: str | None,
    restoration: infer.Restoration,
    mean: str | None,
    variance: bool,
    blocks: float | None,
    report: str | None,
    reference: str | None,
    strengths: options.Numbers,
    repeats: int | None,
    seed: int | None,
    scans: batch.Scans,
    runtime: Runtime,
) -> None:
    """Map how far each restored voxel may be from the truth.

    OUT is a standard deviation in the image's units. With --out-dir, --mean names a folder too.

    Example: mrsr uncertainty --mean t2_1mm.nii.gz t2.nii.gz t2_sd.nii.gz
    """
    scans.check_one_pipe(*restoration.inputs, reference)
    if reference and (scans.out_dir or not report):
        raise click.UsageError("--reference needs --report, and one input without --out-dir")
    if scans.shard and report not in (None, files.PIPE):
        raise click.UsageError("shards would share --report; gather it afterwards, with --skip-existing")

    from mrsr import api
    from mrsr.io import images, table

    command = api.Uncertainty(
        method=method,
        strengths=strengths,
        repeats=repeats,
        seed=seed or 0,
        variance=variance,
        blocks=blocks,
        reference=reference and images.read(reference, runtime.max_memory),
        runtime=runtime,
        **restoration.arguments(runtime),
    )
    labels, kept = infer.LABELS | {"desc": "uncertainty"}, [*restoration.inputs, reference]
    jobs = scans.plan(labels, (mean, infer.LABELS), kept, restoration.default_grid)
    batch.check_apart(report, [t for job in jobs for t in job.targets], [*kept, *(j.source for j in jobs)])
    if report and report != files.PIPE:
        files.check_writable(report)
    outcome = scans.run(jobs, command)
    if report and outcome.records:
        rows = [
            {"subject": files.stem(source), "method": record.method, **(record.summary or {})}
            | {"scan": source}
            for source, record in outcome.records.items()
        ]
        table.write(rows, report)
    outcome.check()
