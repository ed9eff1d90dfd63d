"""Figures of scores and of training logs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mrsr.evaluate.figures import look
from mrsr.evaluate.scores import Scores
from mrsr.io.table import Table
from mrsr.utils.errors import InputError

PANELS_ACROSS = 3


def _label(metric: str) -> str:
    return {"psnr": "PSNR (dB)"}.get(metric, metric.upper())


def violin(figure: Figure, scores: Scores) -> None:
    """A panel a group, a violin a method, a dot a subject, and a bar at the median."""
    methods, count = scores.methods, len(scores.groups)
    down = -(-count // PANELS_ACROSS)
    across = -(-count // down)
    figure.set_size_inches(0.7 + across * (0.5 + 0.5 * len(methods)), 2.9 * down)
    panels = figure.subplots(down, across, sharey=True, squeeze=False)
    for axes, (key, group) in zip(panels.flat, scores.groups.items(), strict=False):
        for method, subjects in group.items():
            place, values = methods.index(method), np.array(list(subjects.values()))
            colour = look(place)["color"]
            if np.ptp(values) > 0:
                axes.violinplot(values, [place], widths=0.8, showextrema=False)["bodies"][0].set(
                    color=colour, alpha=0.3
                )
            axes.scatter(
                place + np.random.default_rng(0).uniform(-0.1, 0.1, len(values)),
                values,
                6,
                colour,
                linewidths=0,
            )
            axes.hlines(np.median(values), place - 0.22, place + 0.22, "black", linewidth=1)
        axes.set_xticks(range(len(methods)), methods, rotation=35, ha="right", rotation_mode="anchor")
        axes.set(
            xlim=(-0.6, len(methods) - 0.4), title=", ".join(map(" ".join, zip(scores.by, key, strict=True)))
        )
    for axes in panels[:, 0]:
        axes.set_ylabel(_label(scores.metric))
    for axes in panels.flat[count:]:
        axes.set_visible(False)


def factors(figure: Figure, scores: Scores) -> None:
    """A line a method across the groups of one column: the mean, with the standard deviation."""
    levels = [key[0] for key in scores.groups]
    try:
        places = np.array(levels, float)
    except ValueError:
        places = np.arange(len(levels), dtype=float)
    figure.set_size_inches(5.2, 3.2)
    axes, methods = figure.subplots(), scores.methods
    lines: list[Any] = []
    for number, method in enumerate(methods):
        values = [list(group.get(method, {}).values()) for group in scores.groups.values()]
        means = np.array([np.mean(v) if v else np.nan for v in values])
        spreads = np.array([np.std(v, ddof=1) if len(v) > 1 else 0 for v in values])
        # Set a little apart, so that the bars do not hide each other.
        nudge = (number - (len(methods) - 1) / 2) * 0.008 * np.ptp(places)
        lines.append(
            axes.errorbar(
                places + nudge, means, spreads, markersize=4, linewidth=1.2, elinewidth=0.6, **look(number)
            )
        )
    axes.set_xticks(places, levels)
    axes.set(xlabel=scores.by[0], ylabel=f"{_label(scores.metric)}, mean ± SD")
    figure.legend(lines, methods, loc="outside right upper")


def training(figure: Figure, logs: Mapping[str, Table], against: str) -> None:
    """The losses and the validation gain of each run, against `step` or `seconds`."""
    figure.set_size_inches(7.5, 3)
    losses, gains = figure.subplots(1, 2)
    lines = []
    for number, (name, log) in enumerate(logs.items()):
        if not log.rows:
            raise InputError(f"{name}: it has a header but no rows")
        x, style = log.numbers(against), look(number)
        losses.plot(x, log.numbers("train_loss"), ":", color=style["color"])
        losses.plot(x, log.numbers("val_loss"), color=style["color"])
        lines += gains.plot(x, log.numbers("val_gain_db"), markersize=2.5, **style)
    losses.set(xlabel=against, ylabel="loss (dotted: training)")
    gains.set(xlabel=against, ylabel="validation gain over the initial estimate (dB)")
    figure.legend(lines, list(logs), loc="outside right upper")
