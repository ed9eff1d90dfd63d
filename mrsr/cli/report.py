"""`mrsr report`."""

from collections import Counter
from pathlib import Path

import click

from mrsr.cli import options
from mrsr.io import files
from mrsr.utils.errors import InputError

FOLDER = click.Path(path_type=Path, readable=False)


@click.command()
@click.option("--inputs", type=FOLDER, metavar="DIR", help="The scans that were restored, to show and check.")
@click.argument("folder", type=FOLDER, metavar="DIR")
@click.argument("target", type=options.FILE, metavar="OUT")
@options.threads
@options.quiet
def report(inputs: Path | None, folder: Path, target: str) -> None:
    """Show every output in a folder on one page, the doubtful first.

    It covers infer, fuse and denoise. OUT ends in .html; or for the table alone, ends in .csv or is -.

    Example: mrsr report --inputs scans/ restored/ report.html
    """
    is_page = target.lower().endswith((".html", ".htm"))
    if not (is_page or target == files.PIPE or target.lower().endswith(".csv")):
        raise click.UsageError(f"{target}: end the name in .html for a page or .csv for a table, or give -")
    if target != files.PIPE:
        files.check_writable(target)

    from mrsr.evaluate.report import page, survey
    from mrsr.io import table

    if not is_page and target != files.PIPE:
        _check_own_table(target)
    found = survey.run(folder, inputs, is_page, options.is_quiet())
    if is_page:
        page.write(found, folder.resolve().name, target)
    else:
        table.write([row.cells() for row in found.rows], target)
    counts = Counter(str(row.level) for row in found.rows)
    options.log.info(
        "%s; other images left out: %d",
        ", ".join(f"{level}: {count}" for level, count in counts.items()),
        len(found.left_out),
    )


def _check_own_table(target: str) -> None:
    """Other commands read the table that they are given, so this one may have been meant as an input."""
    from mrsr.evaluate.report.row import Row
    from mrsr.io import table

    heading = table.encode([Row(None).cells()]).splitlines()[:1]
    if files.held(Path(target)).splitlines()[:1] not in ([], heading):
        raise InputError(
            f"{target}: it holds a table that `report` did not write; give another name, or remove it"
        )
