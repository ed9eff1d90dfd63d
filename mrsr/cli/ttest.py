"""`mrsr ttest`."""

import click

from mrsr.cli import options
from mrsr.io import files
from mrsr.utils import checks


@click.command()
@options.score_tables
@options.by
@click.option("--paired", is_flag=True, help="Pair by subject: the default where methods share subjects.")
@click.option("--independent", is_flag=True, help="Student's test for two groups, as in the first paper.")
@click.option("--welch", is_flag=True, help="Welch's test: the default where they share none.")
@click.option(
    "--confidence",
    type=options.Number(0, 1, min_open=True, max_open=True),
    default=0.95,
    show_default=True,
    help="Of the interval.",
)
@options.quiet
def ttest(
    tables: tuple[str, ...], metric: str | None, by: tuple[str, ...], confidence: float, **tests: bool
) -> None:
    """Compare each pair of methods by a t-test, as CSV.

    The difference is method_a less method_b. p is two-sided, and p_holm corrects it over all rows.

    Example: mrsr ttest --metric psnr --by factor scores.csv
    """
    chosen = {name: True for name, on in tests.items() if on}
    checks.exclusive(**chosen)

    from mrsr.evaluate import scores, stats
    from mrsr.io import table

    table.write(
        stats.compare(scores.read(tables, metric, by), next(iter(chosen), None), confidence), files.PIPE
    )
