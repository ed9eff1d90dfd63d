"""`mrsr plot`."""

from pathlib import Path

import click

from mrsr.cli import options
from mrsr.io import files

figure_argument = click.argument("out", type=options.FILE, metavar="OUT.png|svg|pdf")
labels_option = click.option(
    "--label", "labels", multiple=True, metavar="TEXT", help="Name each file in turn."
)


def _names(labels: tuple[str, ...], defaults: list[str]) -> list[str]:
    if len(labels) > len(defaults):
        raise click.UsageError(f"there are {len(labels)} labels for {len(defaults)} files")
    return [files.legible(name) for name in (*labels, *defaults[len(labels) :])]


def _point(value: str) -> list[float]:
    point = [float(part) for part in value.split(",")]
    if len(point) != 3 or not all(abs(x) < 1e6 for x in point):
        raise ValueError(f"{value!r} is not three coordinates, such as 20,-10,15")
    return point


@click.group()
def plot() -> None:
    """Draw scores, slices or training curves.

    Example: mrsr plot violin --metric psnr scores.csv violin.pdf
    """


@plot.command()
@options.score_tables
@options.by
@figure_argument
@options.quiet
def violin(tables: tuple[str, ...], metric: str | None, by: tuple[str, ...], out: str) -> None:
    """Draw each method's scores.

    Example: mrsr plot violin --by contrast scores.csv violin.pdf
    """
    from mrsr.evaluate import charts, figures, scores

    with figures.drawing(out) as figure:
        charts.violin(figure, scores.read(tables, metric, by))


@plot.command()
@options.score_tables
@click.option("--by", default="factor", show_default=True, metavar="COLUMN", help="The horizontal axis.")
@figure_argument
@options.quiet
def factors(tables: tuple[str, ...], metric: str | None, by: str, out: str) -> None:
    """Draw each method's mean score across factors.

    Example: mrsr plot factors --metric nrmse scores.csv factors.svg
    """
    from mrsr.evaluate import charts, figures, scores

    with figures.drawing(out) as figure:
        charts.factors(figure, scores.read(tables, metric, [by]))


@plot.command()
@click.option(
    "--reference",
    type=options.FILE,
    metavar="TRUTH",
    help="Shown first, with each scan's difference from it.",
)
@click.option("--uncertainty", type=options.FILE, metavar="MAP", help="Shown on the differences' scale.")
@click.option(
    "--plane",
    "planes",
    multiple=True,
    type=click.Choice(["axial", "coronal", "sagittal"]),
    help="May be repeated.  [default: all]",
)
@click.option(
    "--at", type=_point, metavar="X,Y,Z", help="A point in every plane, in mm.  [default: the middle]"
)
@labels_option
@click.argument("scans", nargs=-1, required=True, type=options.FILE, metavar="SCAN...")
@figure_argument
@options.quiet
def slices(
    reference: str | None,
    uncertainty: str | None,
    planes: tuple[str, ...],
    at: list[float] | None,
    labels: tuple[str, ...],
    scans: tuple[str, ...],
    out: str,
) -> None:
    """Draw scans side by side, on any grids.

    Example: mrsr plot slices --reference t1.nii.gz low.nii.gz restored.nii.gz slices.png
    """
    from mrsr.evaluate import figures
    from mrsr.evaluate.slices import draw
    from mrsr.io import images

    paths = [*([reference] if reference else []), *scans]
    names = _names(labels, [files.stem(path) for path in paths])
    with figures.drawing(out) as figure:
        volumes = list(zip(names, map(images.read, paths), strict=True))
        spread = None if uncertainty is None else images.read(uncertainty)
        draw(figure, volumes, planes or ("axial", "coronal", "sagittal"), at, bool(reference), spread)


@plot.command()
@click.option("--against", type=click.Choice(["step", "seconds"]), default="step", show_default=True)
@labels_option
@click.argument("logs", nargs=-1, required=True, type=options.FILE, metavar="LOG.csv...")
@figure_argument
@options.quiet
def training(against: str, labels: tuple[str, ...], logs: tuple[str, ...], out: str) -> None:
    """Draw the logs that `mrsr train` writes.

    Example: mrsr plot training mine.log.csv curves.png
    """
    from mrsr.evaluate import charts, figures
    from mrsr.io import table

    names = _names(labels, [Path(log).name.removesuffix(".csv").removesuffix(".log") for log in logs])
    names = names if len(set(names)) == len(names) else _names((), list(logs))
    with figures.drawing(out) as figure:
        read = [table.read(log, [against, "val_loss"]) for log in logs]
        charts.training(figure, dict(zip(names, read, strict=True)), against)
