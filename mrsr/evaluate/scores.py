"""Tables that `metrics` wrote, read back as one score a subject and method."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

from mrsr.io import files, table
from mrsr.utils.errors import InputError, concerning

log = logging.getLogger(__name__)

PREFERRED = ("ssim", "psnr", "nrmse", "rmse", "mse")
# method -> subject -> score
Methods = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Scores:
    """`groups` is keyed by the values of the columns `by`, with numbers in numerical order."""

    metric: str
    by: tuple[str, ...]
    groups: dict[tuple[str, ...], Methods]

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(method for group in self.groups.values() for method in group))


def read(sources: Sequence[str], metric: str | None, by: Sequence[str]) -> Scores:
    """Read `metric`, by default the first of PREFERRED that the first table has."""
    by = tuple(dict.fromkeys(column.lower() for column in by))
    groups: dict[tuple[str, ...], Methods] = defaultdict(lambda: defaultdict(dict))
    seen = set()
    spellings: dict[str, str] = {}
    for source in sources:
        found = table.read(source, ["subject", "method"])
        name, dropped = files.describe(source), []
        with concerning(name):
            metric = _choose(found, metric, by)
            for line, row, score in zip(found.lines, found.rows, found.numbers(metric), strict=True):
                # macOS and Linux spell an accent in a file's name differently.
                method, subject = (
                    normalize("NFC", files.legible(row[column])) for column in ("method", "subject")
                )
                key = tuple(_level(files.legible(row[column])) for column in by)
                if (other := spellings.setdefault(method.casefold(), method)) != method:
                    raise InputError(
                        f"row {line}: the methods {other} and {method} differ only in case; respell one"
                    )
                if not (subject and method):
                    raise InputError(f"row {line} has no subject or no method")
                if (key, method, subject) in seen:
                    raise InputError(
                        f"row {line}: subject {subject} has two rows for {method}; "
                        "drop one, or split them with --by"
                    )
                seen.add((key, method, subject))
                if math.isfinite(score):
                    groups[key][method][subject] = score
                else:
                    dropped.append(f"{subject} ({method})")
        if dropped:
            log.warning("%s: dropped, with no finite %s: %s", name, metric, ", ".join(dropped))
    if not groups or metric is None:
        raise InputError(f"{files.describe(sources[0])}: it has no finite {metric}")
    return Scores(metric, by, {key: dict(groups[key]) for key in sorted(groups, key=_order)})


def _choose(found: table.Table, metric: str | None, by: Sequence[str]) -> str:
    if not found.rows:
        raise InputError("it has a header but no rows")
    metric = metric.lower() if metric else next((m for m in PREFERRED if m in found.rows[0]), PREFERRED[0])
    for column in (metric, *by):
        if lacking := next((row for row in found.rows if column not in row), None):
            raise InputError(f"there is no column {column}; it has {', '.join(lacking)}")
    return metric


def _level(text: str) -> str:
    """Spell a factor one way, however a spreadsheet saved it: 2.0 is 2, and 2,5 is 2.5."""
    return text.replace(",", ".").rstrip("0").rstrip(".") if re.fullmatch(r"\d[.,]\d+", text) else text


def _order(key: tuple[str, ...]) -> list[tuple[float, str]]:
    return [(float(text) if re.fullmatch(r"\d+(\.\d+)?", text) else math.inf, text) for text in key]
