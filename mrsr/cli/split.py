"""`mrsr split`."""

from pathlib import Path

import click

from mrsr.cli import options


@click.command()
@click.option("--test-only", is_flag=True, help="Make every scan a test scan.")
@options.seed
@click.argument("scans", type=click.Path(path_type=Path), metavar="MANIFEST.csv|FOLDER")
@click.argument("out", type=click.Path(path_type=Path), metavar="DIR")
@options.quiet
def split(test_only: bool, seed: int | None, scans: Path, out: Path) -> None:
    """Lay scans out for a study, split by subject as `mrsr train` splits them.

    The new folder DIR gets a link to each scan, as SPLIT/CONTRAST/NAME, with a name that is safe in
    Make and the shell. It also gets the manifest all.csv, and one for each contrast.

    Example: mrsr split IXI/ study/
    """
    from mrsr.cohort import manifests, study

    study.lay_out(manifests.load(scans, seed or 0, "test" if test_only else None), out)
