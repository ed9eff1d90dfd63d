"""Tables that `metrics` wrote, read back as one score a subject and method."""

import logging
import math
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from unicodedata import normalize

from mrsr.cohort import subjects
from mrsr.evaluate.metrics import NAMES
from mrsr.io import files, table
from mrsr.utils.errors import InputError, concerning

log = logging.getLogger(__name__)

PREFERRED = ("ssim", "psnr", "nrmse", "rmse", "mse")
IDENTITY = ("subject", "method")
SCAN = "scan"  # the column that tells one subject's scans apart
LISTED = 10  # values of a column in a message
LARGEST = 1e100  # score; far past it, variances and a figure's axes overflow
# method -> subject -> score
Methods = dict[str, dict[str, float]]
# method -> scan -> score, of one subject
Scans = dict[str, dict[tuple[str, ...], float]]


@dataclass(frozen=True)
class Scores:
    """`groups` is keyed by the values of the columns `by`, with numbers in numerical order."""

    metric: str
    by: tuple[str, ...]
    groups: dict[tuple[str, ...], Methods]

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(method for group in self.groups.values() for method in group))

    def levels(self, columns: slice) -> list[tuple[str, ...]]:
        """The values that some of the columns `by` take, in order."""
        return sorted({key[columns] for key in self.groups}, key=_order)


@dataclass(frozen=True)
class _Row:
    source: str
    line: int
    cells: dict[str, str]  # each in one spelling
    score: float

    def values(self, columns: Iterable[str]) -> tuple[str, ...]:
        return tuple(self.cells.get(column, "") for column in columns)


def read(
    sources: Sequence[str], metric: str | None, by: Sequence[str], where: Sequence[tuple[str, str]] = ()
) -> Scores:
    """Read `metric`, by default the first of PREFERRED that the first table has.

    `where` holds columns and values. A row is kept if it has one of the values in each of those columns.
    """
    by = tuple(dict.fromkeys(column.lower() for column in by))
    wanted = defaultdict(list)
    for column, value in where:
        wanted[column.lower()].append(_spelling(column.lower(), value))
    rows: list[_Row] = []
    for source in sources:
        found, name = table.read(source, IDENTITY), files.describe(source)
        with concerning(name):
            metric = _choose(found, metric, [*by, *wanted])
            for line, row, score in zip(found.lines, found.rows, found.numbers(metric), strict=True):
                rows.append(_Row(name, line, {c: _spelling(c, text) for c, text in row.items()}, score))
    assert metric is not None
    rows = _kept(rows, wanted)
    _check_names(rows)
    _check_unique(rows, metric, by)

    groups: dict[tuple[str, ...], Methods] = defaultdict(lambda: defaultdict(dict))
    scans: dict[tuple[tuple[str, ...], str], Scans] = defaultdict(lambda: defaultdict(dict))
    dropped = defaultdict(list)
    for kept, person in zip(rows, _people(rows), strict=True):
        subject, method = kept.values(IDENTITY)
        if LARGEST < abs(kept.score) < math.inf:
            raise InputError(
                f"{kept.source}: row {kept.line}: its {metric} of {kept.score:g} is too large to be a score; "
                "mend it, or empty the cell"
            )
        if math.isfinite(kept.score):
            scans[kept.values(by), person][method][kept.values(["subject", SCAN])] = kept.score
            groups[kept.values(by)][method][person] = kept.score
        else:
            dropped[kept.source].append(f"{subject} ({method})")
    for name, lost in dropped.items():
        log.warning("%s: dropped, with no finite %s: %s", name, metric, ", ".join(lost))
    if not groups:
        raise InputError(f"{rows[0].source}: it has no finite {metric}")
    if several := [place for place, own in scans.items() if max(map(len, own.values())) > 1]:
        log.info("a subject with several scans, such as %s, counts once, by their mean", several[0][1])
    for key, person in several:
        for method, mean in _means(scans[key, person], person).items():
            groups[key][method][person] = mean
    return Scores(metric, by, {key: dict(groups[key]) for key in sorted(groups, key=_order)})


def _people(rows: Sequence[_Row]) -> list[str]:
    """Whose each score is, in one spelling: `sub-01_ses-2_T1w`, `sub-01`, `01` and `1` are one person."""
    names, clues = [], []
    for row in rows:
        others = dict(row.cells)
        subject = others.pop("subject")
        person, contrast = subjects.from_name(Path(subject))
        names.append(person if contrast[:1].isalpha() else subject)
        number, stated = subjects.key(names[-1]), subjects.from_row(others, subjects.SURE_COLUMNS)
        # A spreadsheet drops leading zeros.
        clues.append([number.isdigit() and ("number", number.lstrip("0")), stated and ("column", stated)])
    return subjects.unified(names, clues)


def _means(scans: Scans, person: str) -> dict[str, float]:
    """Each method's mean, over the scans that all methods have if there are any."""
    every = {scan for own in scans.values() for scan in own}
    shared = every.intersection(*scans.values()) or every
    if shared != every:
        log.warning("%s: dropped %d scans that some method lacks", person, len(every - shared))
    return {method: fmean(own[scan] for scan in own if scan in shared) for method, own in scans.items()}


def _choose(found: table.Table, metric: str | None, columns: Sequence[str]) -> str:
    if not found.rows:
        raise InputError("it has a header but no rows")
    metric = metric.lower() if metric else next((m for m in PREFERRED if m in found.rows[0]), PREFERRED[0])
    for column in (metric, *columns):
        if lacking := next((row for row in found.rows if column not in row), None):
            raise InputError(f"there is no column {column}; it has {', '.join(lacking)}")
    return metric


def _kept(rows: list[_Row], wanted: Mapping[str, list[str]]) -> list[_Row]:
    """A value that no row has is refused, or a misspelt method would go missing without a word."""
    for column, values in wanted.items():
        present = _distinct(rows, column)
        if absent := [value for value in values if value not in present]:
            raise InputError(f"no row has {column}={absent[0]}; {column} is {_listed(present)}")
    rows = [row for row in rows if all(row.cells[column] in values for column, values in wanted.items())]
    if not rows:
        raise InputError(f"no row meets the conditions on {' and '.join(wanted)} together")
    if "method" in wanted:
        rows.sort(key=lambda row: wanted["method"].index(row.cells["method"]))
    return rows


def _check_names(rows: Sequence[_Row]) -> None:
    spellings: dict[str, str] = {}
    for row in rows:
        subject, method = row.values(IDENTITY)
        if (other := spellings.setdefault(method.casefold(), method)) != method:
            raise InputError(
                f"{row.source}: row {row.line}: the methods {other} and {method} differ only in case; "
                "respell one"
            )
        if not (subject and method):
            raise InputError(f"{row.source}: row {row.line} has no subject or no method")


def _check_unique(rows: Sequence[_Row], metric: str, by: Sequence[str]) -> None:
    """Refuse two scores for one subject and method, naming every column that it takes to tell them apart."""
    needed: list[str] = []
    first = None
    while clash := _clash(rows, [*IDENTITY, SCAN, *by, *needed]):
        a, b = clash
        first = first or b
        tags = [c for c in a.cells | b.cells if c and c not in (metric, *NAMES)]
        differing = [c for c in tags if a.values([c]) != b.values([c])]
        if not differing:
            raise InputError(f"{_twice(b)}, alike in all but their scores; drop one")
        # A condition of the study has few values. A measurement, such as the seconds taken, has many.
        needed.append(min(differing, key=lambda column: len(_distinct(rows, column))))
    if first:
        columns = " and ".join(f"{column} ({_listed(_distinct(rows, column))})" for column in needed)
        keep = shlex.join(word for c in needed for word in ("--where", f"{c}={_distinct(rows, c)[0]}"))
        split = shlex.join(word for column in (*by, *needed) for word in ("--by", column))
        raise InputError(
            f"{_twice(first)}; the rows differ in {columns}. Choose with {keep}, or split them with {split}"
        )


def _clash(rows: Sequence[_Row], columns: Sequence[str]) -> tuple[_Row, _Row] | None:
    seen: dict[tuple[str, ...], _Row] = {}
    for row in rows:
        if (earlier := seen.setdefault(row.values(columns), row)) is not row:
            return earlier, row
    return None


def _twice(row: _Row) -> str:
    subject, method = row.values(IDENTITY)
    return f"{row.source}: row {row.line}: subject {subject} has two rows for {method}"


def _distinct(rows: Sequence[_Row], column: str) -> list[str]:
    return list(dict.fromkeys(row.cells.get(column, "") for row in rows))


def _listed(values: Sequence[str]) -> str:
    more = f" and {len(values) - LISTED} more" if len(values) > LISTED else ""
    return ", ".join(value or "empty" for value in values[:LISTED]) + more


def _spelling(column: str, text: str) -> str:
    # macOS and Linux spell an accent in a file's name differently.
    text = normalize("NFC", files.legible(text))
    return text if column in IDENTITY else _level(text)


def _level(text: str) -> str:
    """Spell a factor one way, however a spreadsheet saved it: 2.0 is 2, and 2,5 is 2.5."""
    return text.replace(",", ".").rstrip("0").rstrip(".") if re.fullmatch(r"\d[.,]\d+", text) else text


def _order(key: tuple[str, ...]) -> list[tuple[float, str]]:
    return [(float(text) if re.fullmatch(r"\d+(\.\d+)?", text) else math.inf, text) for text in key]
