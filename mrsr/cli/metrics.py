"""`mrsr metrics`."""

import click

from mrsr.cli import options
from mrsr.core import files
from mrsr.core.errors import concerning


@click.command()
@click.option(
    "--reference", required=True, type=options.FILE, metavar="TRUTH", help="The scan to compare with."
)
@click.option("--mask", type=options.FILE, metavar="FILE", help="Score only where this is above zero.")
@click.option("--subject", metavar="ID", help="[default: the reference's file name, less its suffix]")
@click.option("--method", metavar="NAME", help="[default: the estimate's file name, less its suffix]")
@click.option("--tag", "tags", multiple=True, metavar="KEY=VALUE", help="Add a column. May be repeated.")
@click.option("--metrics", "wanted", metavar="LIST", help="[default: mse,rmse,nrmse,psnr,ssim]")
@click.argument("estimates", nargs=-1, required=True, type=options.FILE, metavar="ESTIMATE...")
@options.threads
@options.quiet
def metrics(
    reference: str,
    mask: str | None,
    subject: str | None,
    method: str | None,
    tags: tuple[str, ...],
    wanted: str | None,
    estimates: tuple[str, ...],
) -> None:
    """Score scans against a reference, as CSV.

    The range in NRMSE, PSNR and SSIM is the reference's maximum less its minimum.

    Example: mrsr metrics --reference t1.nii.gz --tag factor=2 lean.nii.gz spline.nii.gz
    """
    from mrsr.core import nifti, table
    from mrsr.evaluate.metrics import NAMES, Scorer

    names = [name.strip().lower() for name in wanted.split(",")] if wanted else list(NAMES)
    if unknown := [name for name in names if name not in NAMES]:
        raise click.UsageError(f"there is no metric {unknown[0]!r}; choose from {', '.join(NAMES)}")
    if [reference, mask, *estimates].count(files.PIPE) > 1:
        raise click.UsageError("only one file can be -")
    columns = _columns(tags, taken={"subject", "method", *NAMES})

    truth = nifti.read(reference)
    with concerning(files.describe(reference)):
        scorer = Scorer(truth)
    if mask is not None:
        region = nifti.read(mask)
        with concerning(files.describe(mask)):
            scorer.restrict(region)

    def label(path: str) -> str:
        return "stdin" if path == files.PIPE else nifti.stem(path)

    distinct = len(set(map(label, estimates))) == len(estimates)
    rows = []
    for path in estimates:
        estimate = nifti.read(path)
        with concerning(files.describe(path)):
            scores = scorer.score(estimate, names)
        name = method or (label(path) if distinct else path)
        rows.append({"subject": subject or label(reference), "method": name, **columns, **scores})
    options.log.info("%s: the range is %g", files.describe(reference), scorer.range)
    table.write(rows, files.PIPE)


def _columns(tags: tuple[str, ...], taken: set[str]) -> dict[str, str]:
    columns = {}
    for tag in tags:
        key, equals, value = tag.partition("=")
        if not (key and equals) or key.lower() in taken:
            raise click.UsageError(f"--tag {tag} is not KEY=VALUE with a column name of its own")
        taken = taken | {key.lower()}
        columns[key] = value
    return columns
