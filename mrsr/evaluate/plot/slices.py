"""A figure of scans side by side, on shared scales and with their true aspect."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from mrsr.evaluate.plot import sections
from mrsr.evaluate.plot.figures import LINE, SMALL, TOO_SMALL, wrapped
from mrsr.evaluate.plot.page import INCH, PAGE, POINT, Size, even_rows
from mrsr.evaluate.plot.sections import Section
from mrsr.image.intensity import Scale
from mrsr.image.volume import Volume
from mrsr.utils.errors import InputError

log = logging.getLogger(__name__)

# In mm on the page.
PANEL, NARROWEST, LEGIBLE = 55.0, 26.0, 12.0  # a panel's width: by default, before rows wrap, and at least
GAP = 0.8
COLOUR_BAR = 11.0
# Cyan stands out from grey and from the differences' colours.
OUTLINE: Any = {"colors": "#00E5FF", "linewidths": 0.5, "capstyle": "projecting", "gid": "mask"}
# Of text over an image.
MARK: Any = {
    "color": "white",
    "size": SMALL,
    "bbox": {"color": "black", "alpha": 0.6, "linewidth": 0, "pad": 1},
    "textcoords": "offset points",
}
Named = tuple[str, Volume]


@dataclass(frozen=True)
class View:
    """Where to cut the scans, and how to show them. What is None is chosen from the scans."""

    planes: Sequence[str] = ("axial", "coronal", "sagittal")
    at: Sequence[float] | None = None  # in the world, in mm
    zoom: float = 1
    window: Sequence[float] | None = None  # the intensities that are black and white
    scale_bar: float | None = None  # its length in mm; 0 for none
    radiological: bool = False


@dataclass(frozen=True, eq=False)
class Panel:
    section: Section
    picture: np.ndarray
    title: str = ""
    note: str = ""  # in its corner
    is_error: bool = False


Rows = list[list[Panel | None]]


def draw(
    figure: Figure,
    scans: Sequence[Named],
    view: View,
    size: Size,
    differences: bool = False,
    uncertainty: Named | None = None,
    mask: Volume | None = None,
) -> None:
    """A column a scan and a row a plane, all at one magnification, with the outline of any `mask`.

    With `differences`, a second row shows how far each scan is from the first. The uncertainty goes
    in that row too, under the first scan.
    """
    finest = min((volume for _, volume in scans), key=lambda volume: volume.grid.voxel.prod())
    shown = sections.upright(scans[0][1] if differences else finest)
    scale = Scale.from_data(shown.data)
    centre = _centre(shown, scale, view, mask)
    cuts = [Section.through(shown.grid, centre, p, view.zoom, view.radiological) for p in view.planes]
    black, white = view.window or sections.grey_window([c.cut(v) for c in cuts for _, v in scans], scale)
    cuts = [cut.resolving([volume.grid for _, volume in scans]) for cut in cuts]
    rows = [row for cut in cuts for row in _rows(cut, scans, differences, uncertainty)]
    names = [name for name, _ in scans]
    if len(rows[0]) == 1 and len(rows) == len(cuts):  # one scan's planes read better side by side
        rows, names = [[panel for (panel,) in rows]], names * len(cuts)
    rows[0] = [panel and replace(panel, title=name) for panel, name in zip(rows[0], names, strict=True)]
    errors = [panel.picture for row in rows for panel in row if panel and panel.is_error]
    worst = float(np.percentile(np.concatenate(errors, axis=None), 99.5)) if errors else 0
    outlines = _outlines(cuts, mask) if mask else {}

    placed = _place(figure, rows, size, COLOUR_BAR * bool(errors))
    for axes, panel, is_first in placed:
        look: Any = ("magma", 0, worst or 1) if panel.is_error else ("gray", black, white)
        image = _show(axes, panel, *look)
        if panel.section in outlines:
            axes.add_collection(LineCollection(outlines[panel.section], **OUTLINE), autolim=False)
        if is_first and not panel.is_error:
            _mark_sides(axes, panel.section)
        if panel.is_error:
            coloured = image
    _scale_bar(placed[0][0], view.scale_bar)
    if errors:
        kinds = ["absolute difference"] * differences + ["uncertainty"] * bool(uncertainty)
        _colour_bar(figure, coloured, " and ".join(kinds).capitalize())
    point = ",".join(f"{x:g}" for x in np.round(shown.grid.affine @ [*centre, 1], 2)[:3] + 0.0)
    log.info("shown with --at %s --window %.4g,%.4g", point, black, white)


def _centre(shown: Volume, scale: Scale, view: View, mask: Volume | None) -> np.ndarray:
    if view.at is not None:
        return sections.voxel_at(shown.grid, view.at)
    if mask is not None:
        return sections.voxel_at(shown.grid, sections.deepest(mask), "the mask's largest region at")
    return sections.middle(shown, scale)


def _rows(section: Section, scans: Sequence[Named], differences: bool, uncertainty: Named | None) -> Rows:
    first, *others = pictures = [section.cut(volume) for _, volume in scans]
    rows: Rows = [[Panel(section, picture) for picture in pictures]]
    if differences or uncertainty:
        spread = uncertainty and Panel(section, section.cut(uncertainty[1]), "", uncertainty[0], True)
        apart = (Panel(section, np.abs(other - first), "", "|difference|", True) for other in others)
        rows.append([spread, *(panel if differences else None for panel in apart)])
    return rows


def _outlines(cuts: Sequence[Section], mask: Volume) -> dict[Section, Any]:
    """The mask's edges in each section, in mm from its middle."""
    region = Volume((mask.frames[0] > 0).astype(np.float32), mask.grid)
    found = {}
    for section in cuts:
        inside = section.cut(region) > 0.5
        found[section] = (sections.outline(inside) / inside.shape[::-1] - 0.5) * section.extent
    if not any(map(len, found.values())):
        log.warning("the mask has no edge in the slices shown")
    return found


def _place(figure: Figure, rows: Rows, size: Size, footer: float) -> list[tuple[Axes, Panel, bool]]:
    """Size the figure, and give each panel its axes, in mm of the patient, and whether it begins a plane."""
    count = len(rows[0])
    width = size.width or min(PAGE, PANEL * count)
    _, across = even_rows(count, width / NARROWEST)
    rows = [part for i in range(0, count, across) for row in rows if any(part := row[i : i + across])]
    # A thin slab, lying or standing, still needs room for its marks.
    wide = max((panel.section.extent * [1, 0.5]).max() for row in rows for panel in row if panel)
    talls = [max(0.35 * wide, *(panel.section.extent[1] for panel in row if panel)) for row in rows]

    def titled(side: float) -> tuple[list[list[str]], list[float]]:
        titles = [[wrapped(panel.title, side) if panel else "" for panel in row] for row in rows]
        return titles, [GAP + max(LINE * (t.count("\n") + 1.3) if t else 0 for t in row) for row in titles]

    side = (width - GAP * (across + 1)) / across
    titles, heads = titled(side)
    _, height = size.apply(figure, width, sum(heads) + sum(talls) * side / wide + GAP + footer)
    while side >= LEGIBLE and sum(heads) + sum(talls) * side / wide + GAP + footer > height + 1e-6:
        side *= 0.98
        titles, heads = titled(side)
    if side < LEGIBLE:
        raise InputError(TOO_SMALL)

    figure.set_layout_engine("none")
    placed, bottom = [], height
    for row, names, head, tall in zip(rows, titles, heads, talls, strict=True):
        bottom -= head + tall * side / wide
        for column, (panel, name) in enumerate(zip(row, names, strict=True)):
            if panel:
                left = (width + GAP) / 2 + (column - across / 2) * (side + GAP)
                axes = figure.add_axes(
                    (left / width, bottom / height, side / width, tall * side / wide / height)
                )
                axes.set(xlim=(-wide / 2, wide / 2), ylim=(-tall / 2, tall / 2), xticks=[], yticks=[])
                axes.set_title(name, pad=0.4 * LINE / POINT)
                placed.append((axes, panel, all(p.section != panel.section for p in row[:column] if p)))
    return placed


def _printed(axes: Axes) -> np.ndarray:
    """A panel's width and height on the page."""
    return np.array(axes.bbox.size) * INCH / axes.figure.dpi


def _show(axes: Axes, panel: Panel, colours: str, low: float, high: float) -> AxesImage:
    x, y = panel.section.extent / 2
    axes.set_facecolor("black")
    axes.spines[:].set(visible=True, linewidth=0.4)
    if panel.note:
        note = wrapped(panel.note, _printed(axes)[0] - 2, SMALL)
        axes.annotate(note, (0, 1), (2, -2), "axes fraction", va="top", **MARK)
    return axes.imshow(
        panel.picture,
        colours,
        vmin=low,
        vmax=high,
        origin="lower",
        extent=(-x, x, -y, y),
        aspect="auto",  # the axes already have the true one
        interpolation="nearest",
    )


def _mark_sides(axes: Axes, section: Section) -> None:
    left, right, top = section.sides
    # Half way up a low panel they would touch the scale bar.
    y, drop, align = (0.5, 0, "center") if _printed(axes)[1] > 1.5 * LEGIBLE else (1, -2, "top")
    axes.annotate(left, (0, y), (2, drop), "axes fraction", ha="left", va=align, **MARK)
    axes.annotate(right, (1, y), (-2, drop), "axes fraction", ha="right", va=align, **MARK)
    axes.annotate(top, (0.5, 1), (0, -2), "axes fraction", ha="center", va="top", **MARK)


def _scale_bar(axes: Axes, length: float | None) -> None:
    """By default, the longest round length within a third of the panel."""
    if length == 0:
        return
    wide = float(np.ptp(axes.get_xlim()))
    if length is None:
        decade = 10 ** np.floor(np.log10(wide / 3))
        length = max(step * decade for step in (1, 2, 5) if step == 1 or step * decade <= wide / 3)
    if length > 0.9 * wide:
        raise InputError(f"a scale bar of {length:g} mm does not fit in a slice {wide:.3g} mm wide")
    left, y = -0.46 * wide, axes.get_ylim()[0] + 0.04 * wide
    for colour, thickness in (("black", 2.6), ("white", 1.6)):
        axes.plot([left, left + length], [y, y], colour, linewidth=thickness, solid_capstyle="butt")
    axes.annotate(f"{length:g} mm", (left, y), (1, 3), va="bottom", **MARK)


def _colour_bar(figure: Figure, image: AxesImage, label: str) -> None:
    width, height = figure.get_size_inches() * INCH
    share = min(0.8, 60 / width)
    axes = figure.add_axes(((1 - share) / 2, (COLOUR_BAR - 2.5) / height, share, 2 / height))
    figure.colorbar(image, axes, orientation="horizontal", extend="max")
    axes.tick_params(length=2, pad=1)
    axes.set_xlabel(label, size=SMALL, labelpad=2)
