"""Files to score against each other, from a command line or from a table."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from mrsr.cohort import subjects
from mrsr.evaluate.metrics import NAMES, Scorer
from mrsr.evaluate.scores import SCAN
from mrsr.io import files, images, table
from mrsr.utils.errors import InputError, concerning

log = logging.getLogger(__name__)

COLUMNS = ("reference", "estimate", "mask", "subject", "method")


@dataclass(frozen=True)
class Pair:
    reference: str
    estimate: str
    mask: str | None
    subject: str | None
    method: str | None
    tags: dict[str, str]


def against(estimates: Sequence[str], common: Pair) -> list[Pair]:
    """Methods are named after their files; by whole paths, if those names would not tell them apart."""
    distinct = len(set(map(_label, estimates))) == len(estimates)
    return [replace(common, estimate=e, method=common.method or (None if distinct else e)) for e in estimates]


def read(source: str, common: Pair) -> list[Pair]:
    """Read a row a pair. Paths are relative to the table, and any further columns become tags.

    Where a subject has several references, a further tag tells them apart.
    """
    folder = Path(source).parent
    pairs: list[Pair] = []
    found = table.read(source, COLUMNS[:2])
    for line, row in zip(found.lines, found.rows, strict=True):
        if not (row["reference"] and row["estimate"]):
            raise InputError(f"{files.describe(source)}: row {line} lacks a reference or an estimate")
        reference, estimate, mask = (row.get(key) and str(folder / row[key]) for key in COLUMNS[:3])
        method = row.get("method") or common.method or _folder(Path(str(estimate)))
        tags = {key: value for key, value in common.tags.items() if key.lower() not in row}
        tags |= {key: value for key, value in row.items() if key and key not in (*COLUMNS, *NAMES)}
        subject = subjects.from_row(row, subjects.SURE_COLUMNS) or common.subject
        pairs.append(Pair(str(reference), str(estimate), mask or common.mask, subject, method, tags))
    if not pairs:
        raise InputError(f"{files.describe(source)}: it has a header but no rows")
    references: dict[str, str] = {}
    for pair in pairs:
        if (
            not pair.subject
            and references.setdefault(_label(pair.reference), pair.reference) != pair.reference
        ):
            raise InputError(
                f"{files.describe(source)}: several references are called {_label(pair.reference)}; "
                "add the columns subject and method"
            )
    scans = {(pair.subject, pair.reference) for pair in pairs if pair.subject}
    if len(scans) > len(dict(scans)):
        for pair, row in zip(pairs, found.rows, strict=True):
            pair.tags.setdefault(SCAN, row["reference"])
    return pairs


def _folder(estimate: Path) -> str:
    """In a cohort a file is named after its subject, so the folder above all subjects' names the method."""
    parts, subject = estimate.absolute().parent.parts, estimate.name.split("_")[0]
    return parts[parts.index(subject) - 1] if subject in parts else parts[-1]


def scored(pairs: Sequence[Pair], names: Sequence[str], noting_range: bool) -> Iterator[dict | InputError]:
    """Yield a row of scores for each pair, or why there is none."""

    @lru_cache(1)
    def scorer(reference: str, mask: str | None) -> Scorer:
        truth = images.read(reference)
        with concerning(files.describe(reference)):
            made = Scorer(truth)
        if mask is not None:
            region = images.read(mask)
            with concerning(files.describe(mask)):
                made.restrict(region)
        return made

    for pair in pairs:
        try:
            against_truth, estimate = scorer(pair.reference, pair.mask), images.read(pair.estimate)
            with concerning(files.describe(pair.estimate)):
                scores = against_truth.score(estimate, names)
        except InputError as error:
            yield InputError(str(error))
            continue
        who = {
            "subject": pair.subject or _label(pair.reference),
            "method": pair.method or _label(pair.estimate),
        }
        yield who | pair.tags | scores
    if noting_range:
        log.info("%s: the range is %g", files.describe(pair.reference), against_truth.range)


def _label(path: str) -> str:
    return "stdin" if path == files.PIPE else files.stem(path)
