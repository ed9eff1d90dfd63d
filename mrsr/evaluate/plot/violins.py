"""A figure of each method's scores, subject by subject, with a test against one of the methods."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.stats import gaussian_kde

from mrsr.evaluate.plot import panels
from mrsr.evaluate.plot.figures import LINE, SMALL, look, text_width, wrapped
from mrsr.evaluate.plot.page import COLUMN, PAGE, Size, even_rows
from mrsr.evaluate.scores import Methods, Scores
from mrsr.evaluate.stats import Comparison, Row

NARROWEST, SHORTEST = 45.0, 30.0  # mm, of a panel with its column of p
PITCH = 7.0  # mm from one violin to the next
FEWEST = 4  # scores: fewer say nothing about a distribution's shape
TESTS = {"paired": "paired", "independent": "Student's", "welch": "Welch's"}


def draw(
    figure: Figure, scores: Scores, size: Size, comparison: Comparison | None = None, lines: bool = True
) -> None:
    """A panel a group, a violin a method, a dot a subject, and a bar at the median.

    `lines` join each subject's dots. Beside each violin stands its p in the `comparison`.
    """
    methods, count = scores.methods, len(scores.groups)
    width = size.width or (COLUMN if count == 1 else PAGE)
    names = [wrapped(method, 0.3 * width, SMALL) for method in methods]
    room = width - max(text_width(name, SMALL) for name in names)
    down, across = even_rows(count, room / NARROWEST)
    pitch = max(PITCH, LINE * max(name.count("\n") + 1 for name in names))
    size.apply(figure, width, down * (max(pitch * len(methods), SHORTEST) + 14) + 8)
    grid = panels.grid(figure, count, down, across)
    for axes, (key, group) in zip(grid, scores.groups.items(), strict=True):
        _violins(axes, group, methods, lines)
        axes.set_yticks(range(len(methods)), names)
        axes.set_ylim(len(methods) - 0.45, -0.55)
        axes.tick_params(axis="y", length=0)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3))
        axes.grid(axis="x")
        axes.set_title(wrapped(_title(panels.title(scores.by, key), group), room / across - 15))
        if comparison and comparison.rows[key]:
            _p_values(axes, methods, comparison.baseline, comparison.rows[key])
    for axes in grid[-across:]:
        axes.set_xlabel(panels.label(scores.metric))
    if comparison and (note := _note(comparison)):
        figure.supxlabel(wrapped(note, width - 4, SMALL), size=SMALL)


def _violins(axes: Axes, group: Methods, methods: list[str], lines: bool) -> None:
    subjects = sorted({subject for scores in group.values() for subject in scores})
    # A subject has the same place in every violin, so that its line is as steep as its change.
    offsets = np.random.default_rng(0).permutation(np.linspace(-0.14, 0.14, len(subjects) + 2)[1:-1])
    offset = dict(zip(subjects, offsets, strict=True))
    dots = []
    for place, method in enumerate(methods):
        if method not in group:
            continue
        values, colour = np.array(list(group[method].values())), look(place)["color"]
        if len(values) >= FEWEST and np.ptp(values) > 0:
            along = np.linspace(values.min(), values.max(), 100)
            # From 0 to 1, since the variance of tiny scores rounds to zero.
            density = gaussian_kde((values - values.min()) / np.ptp(values))(np.linspace(0, 1, len(along)))
            half = 0.38 * density / density.max()
            axes.fill_between(along, place - half, place + half, color=colour, alpha=0.25, linewidth=0)
        dots.append({subject: (score, place + offset[subject]) for subject, score in group[method].items()})
        area = float(np.clip(100 / len(values), 2, 8))
        x, y = np.transpose(list(dots[-1].values()))
        axes.scatter(x, y, s=area, color=colour, linewidths=0, zorder=3)
        axes.vlines(np.median(values), place - 0.3, place + 0.3, "black", linewidth=0.9, zorder=2.5)
    joins = [(a[s], b[s]) for a, b in pairwise(dots) for s in a if s in b]
    if lines and joins:
        faint = float(np.clip(2 / np.sqrt(len(subjects)), 0.05, 0.6))
        axes.add_collection(LineCollection(joins, colors="0.45", linewidths=0.4, alpha=faint, gid="pairs"))


def _title(words: str, group: Methods) -> str:
    fewest, most = (limit(map(len, group.values())) for limit in (min, max))
    count = f"n = {most}" if fewest == most else f"n = {fewest} to {most}"
    count = count.replace(" ", "\N{NO-BREAK SPACE}")
    return f"{words} ({count})" if words else count


def _p_values(axes: Axes, methods: list[str], baseline: str, rows: Mapping[str, Row]) -> None:
    column: Any = {"xytext": (4, 0), "textcoords": "offset points", "size": SMALL, "annotation_clip": False}
    axes.annotate("p", (1, 1), xycoords="axes fraction", va="bottom", style="italic", **column)
    for place, method in enumerate(methods):
        if method == baseline or method in rows:
            text = "ref." if method == baseline else _spelt(rows[method]["p"])
            axes.annotate(text, (1, place), xycoords=axes.get_yaxis_transform(), va="center", **column)


def _spelt(p: float | None) -> str:
    return "n/a" if p is None else "<0.001" if p < 0.001 else f"{p:#.2g}"


def _note(comparison: Comparison) -> str:
    used = {row["test"] for rows in comparison.rows.values() for row in rows.values()}
    kinds = " or ".join(words for test, words in TESTS.items() if test in used)
    return kinds and f"p: {kinds} t-test against {comparison.baseline}, two-sided, uncorrected"
