"""Tests and summaries of scores."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats

from mrsr.evaluate.scores import Scores
from mrsr.utils.errors import InputError, concerning

log = logging.getLogger(__name__)

Row = dict[str, Any]
# A spread below this share of the scores is floating-point rounding.
ROUNDING = 1e-12
CONFIDENCE = 0.95


def compare(scores: Scores, test: str | None, confidence: float) -> list[Row]:
    """Return a two-sided t-test of each pair of methods in each group, Holm-corrected over all of them.

    `test` is paired, independent or welch. None is paired where the methods share subjects, else Welch's.
    """
    rows: list[Row] = []
    order = scores.methods
    for key, methods in scores.groups.items():
        labels = dict(zip(scores.by, key, strict=True))
        for a, b in combinations(sorted(methods, key=order.index), 2):
            result = _test(scores, key, a, b, test, confidence)
            rows.append(labels | {"metric": scores.metric, "method_a": a, "method_b": b} | result)
    if not rows:
        raise InputError(f"there is no second method to compare {order[0]} with")
    tested = sorted((row for row in rows if row["p"] is not None), key=lambda row: row["p"])
    highest = 0.0
    for rank, row in enumerate(tested):
        row["p_holm"] = highest = max(highest, min(1.0, row["p"] * (len(tested) - rank)))
    return rows


@dataclass(frozen=True)
class Comparison:
    """The test of each method against a `baseline`: `rows` is keyed by group, and then by method."""

    baseline: str
    rows: dict[tuple[str, ...], dict[str, Row]]


def against(scores: Scores, baseline: str | None, test: str | None) -> Comparison:
    """The tests of `compare` that involve one method, by default the first.

    Where there are too few scores for one, it is named and left out.
    """
    baseline = baseline or scores.methods[0]
    if baseline not in scores.methods:
        raise InputError(f"there is no method {baseline}; the methods are {', '.join(scores.methods)}")
    rows: dict[tuple[str, ...], dict[str, Row]] = {key: {} for key in scores.groups}
    untested = []
    for key, methods in scores.groups.items():
        for method in methods:
            if method != baseline and baseline in methods:
                try:
                    rows[key][method] = _test(scores, key, baseline, method, test, CONFIDENCE)
                except InputError as error:
                    untested.append(error)
    if untested:
        log.warning("no p for %s%s", untested[0], f"; nor for {len(untested) - 1} more" * (len(untested) > 1))
    return Comparison(baseline, rows)


def _test(scores: Scores, key: tuple[str, ...], a: str, b: str, test: str | None, confidence: float) -> Row:
    places = (f"at {column} {value}" for column, value in zip(scores.by, key, strict=True))
    name = " ".join([f"{a} against {b}", *places])
    with concerning(name):
        return _t_test(scores.groups[key][a], scores.groups[key][b], test, confidence, name)


def _t_test(
    first: dict[str, float], second: dict[str, float], test: str | None, confidence: float, name: str
) -> Row:
    shared = sorted(first.keys() & second.keys())
    if not (test or shared):
        if _are_within(first, second) or _are_within(second, first):
            raise InputError(
                f"the subjects may be the same people under other names, such as {min(first)} and "
                f"{min(second)}; spell them alike, or give --welch if they are not"
            )
        log.warning("%s: they share no subject, so the test is Welch's, and not paired", name)
    test = test or ("paired" if shared else "welch")
    if test == "paired":
        if len(shared) < 2:
            raise InputError(
                f"a paired test needs two subjects with both scores, and there are {len(shared)}"
            )
        if alone := sorted(first.keys() ^ second.keys()):
            log.warning("%s: dropped, with only one score: %s", name, ", ".join(alone))
        x, y = (np.array([scores[subject] for subject in shared]) for scores in (first, second))
    else:
        x, y = (np.array(list(scores.values())) for scores in (first, second))
        if min(len(x), len(y)) < 2:
            raise InputError("an unpaired test needs two scores of each method")

    row: Row = {
        "n": min(len(x), len(y)),
        "mean_a": x.mean(),
        "mean_b": y.mean(),
        "difference": x.mean() - y.mean(),
    }
    row |= dict.fromkeys(["ci_low", "ci_high", "t", "p", "p_holm"])
    spread = np.ptp(x - y) if test == "paired" else max(np.ptp(x), np.ptp(y))
    if spread <= ROUNDING * max(np.abs(x).max(), np.abs(y).max()):
        log.warning("%s: the test is undefined, since the difference does not vary", name)
        return row | {"test": "undefined"}
    result = (
        stats.ttest_rel(x, y) if test == "paired" else stats.ttest_ind(x, y, equal_var=test == "independent")
    )
    low, high = result.confidence_interval(confidence)
    return row | {"ci_low": low, "ci_high": high, "t": result.statistic, "p": result.pvalue, "test": test}


def _are_within(names: Iterable[str], others: Iterable[str]) -> bool:
    """Whether each name is a part of one of the others, as 01 is of P01 and not of 101."""
    text = "\n".join(others)
    return all(re.search(rf"(?<!\d){re.escape(name)}(?!\d)", text, re.IGNORECASE) for name in names)


def summarise(scores: Scores) -> list[Row]:
    """Return a row a group and method: the number of subjects, and their scores' mean, spread and range."""
    rows = []
    for key, methods in scores.groups.items():
        for method, subjects in methods.items():
            values = np.array(list(subjects.values()))
            rows.append(
                dict(zip(scores.by, key, strict=True))
                | {"metric": scores.metric, "method": method, "n": len(values), "mean": values.mean()}
                | {
                    "sd": values.std(ddof=1) if len(values) > 1 else None,
                    "min": values.min(),
                    "max": values.max(),
                }
            )
    return rows
