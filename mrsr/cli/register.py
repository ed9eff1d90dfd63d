"""`mrsr register`."""

import click

from mrsr.cli import options
from mrsr.io import files


@click.command()
@click.option(
    "--to", "fixed", required=True, type=options.FILE, metavar="FIXED", help="The scan to align to."
)
@click.option(
    "--format",
    "layout",
    type=click.Choice(["itk", "fsl"]),
    help="ANTs reads itk.  [default: fsl if the name ends in .mat, else itk]",
)
@click.option("--force", is_flag=True, help="Replace a file that holds another transform.")
@click.argument("moving", type=options.FILE, metavar="MOVING")
@click.argument("target", type=options.FILE, metavar="TRANSFORM")
@options.threads
@options.quiet
def register(fixed: str, layout: str | None, force: bool, moving: str, target: str) -> None:
    """Align two scans of one person rigidly, in any contrasts, and save the transform.

    `mrsr infer --like FIXED --transform TRANSFORM` applies it, to masks too.

    Example: mrsr register --to t1.nii.gz flair.nii.gz flair_to_t1.tfm
    """
    if fixed == moving == files.PIPE:
        raise click.UsageError("only one input can be -")

    from mrsr import api
    from mrsr.io import images, transforms

    transforms.check_target(target, layout)
    reference, scan = images.read(fixed), images.read(moving)
    matrix = api.Register(reference).run(scan, moving)
    transforms.write(matrix, reference.grid, scan.grid, target, layout, force)
