"""Draws a chart with Matplotlib. Import this module only when a plot is wanted: it takes half a second."""

import io
import math
import textwrap
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from app.reports.charts import Chart, Point
from app.reports.document import printable
from app.reports.rounding import rounder

# Okabe and Ito's colours, which colour-blind readers can tell apart, and three more. Shapes do the same in print.
_COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
    "#882255",
    "#999933",
    "#777777",
)
_MARKERS = "osD^vP<X>*"
_DASHES = ("-", "--", "-.", ":")
_GREY = "#555555"
_SETTINGS: dict[Any, Any] = {
    "font.size": 10,
    "text.usetex": False,
    "text.parse_math": True,
    "svg.fonttype": "none",
    "svg.hashsalt": "fitwire",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.titlesize": 10,
    "grid.color": "#e6e6e6",
}
_lock = threading.RLock()


class Plot(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        return _saved(self, "png")


def picture(chart: Chart, format: str) -> bytes:
    return _saved(draw(chart), format)


@contextmanager
def _matplotlib() -> Iterator[None]:
    """Matplotlib's settings and caches are global, so one thread draws at a time."""
    with _lock, matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        # This warning would put the caller's text in the log.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def _saved(figure: Figure, format: str) -> bytes:
    file = io.BytesIO()
    with _matplotlib():
        figure.savefig(file, format=format, dpi=150, metadata={"Date": None} if format == "svg" else None)
    return file.getvalue()


def draw(chart: Chart) -> Plot:
    panels, series, places = chart.panels, chart.series, chart.places
    is_curve = chart.along is not None
    across = 2 if len(panels) == 4 else min(len(panels), 3)
    down = math.ceil(len(panels) / across)
    if is_curve:
        width, height = 3.6 + 2.8 * across, 3.2 if down == 1 else 2.5
    else:
        labels = [_label(str(place), 32) for place in places]
        lines = max(label.count("\n") + 1 for label in labels)
        width = 2.6 + 3.0 * across + 0.085 * max(len(line) for label in labels for line in label.split("\n"))
        height = 0.5 + len(places) * max(0.16 + 0.17 * lines, 0.12 + 0.13 * len(series))
    names = [_label(name, 40, 2) for name in series]
    longest = max(len(line) for name in names for line in name.split("\n"))
    columns = max(1, min(len(series), int(width / (0.7 + 0.075 * longest))))
    legend_lines = math.ceil(len(series) / columns) * max(name.count("\n") + 1 for name in names) if any(series) else 0
    with _matplotlib():
        top = 0.35 + 0.22 * legend_lines + (0.08 if legend_lines else 0)
        height = top + down * height + 0.8
        figure = Plot((width, height), layout=ConstrainedLayoutEngine(w_pad=0.08, rect=(0, 0, 1, 1 - top / height)))
        # Effects of different variables are in different units, so only other panels share their scale.
        shared = not is_curve or len({point.row.get("variable") for point in chart.points}) == 1
        grid = figure.subplots(down, across, squeeze=False, sharex=True, sharey=shared)
        for position, axes in enumerate(grid.flat):
            if position >= len(panels):
                axes.remove()
                continue
            points = [point for point in chart.points if point.panel == panels[position]]
            axes.set_title(_label(panels[position], 36, 2))
            (_draw_curves if is_curve else _draw_dots)(axes, chart, points)
            if is_lowest := position + across >= len(panels):
                axes.set_xlabel(_label(chart.along or chart.unit, 60 if across == 1 else 32, 2))
            axes.tick_params(labelbottom=is_lowest)
            if is_curve and position % across == 0:
                axes.set_ylabel(_label(chart.unit, 30, 2))
        figure.text(0.01, 1 - 0.08 / height, chart.title, va="top", fontsize=12, fontweight="bold")
        caption = _label(chart.caption, int(width * 15))
        figure.supxlabel(caption, x=0.01, ha="left", fontsize=8, color=_GREY)
        if legend_lines:
            handles = [Line2D([], [], **_look(position, is_curve)) for position in range(len(series))]
            figure.legend(
                handles, names, loc="upper left", bbox_to_anchor=(0, 1 - 0.3 / height), ncols=columns, frameon=False
            )
    return figure


def _look(position: int, is_curve: bool) -> dict[str, Any]:
    if is_curve:
        return {"color": _COLOURS[position], "linestyle": _DASHES[position % len(_DASHES)], "linewidth": 1.8}
    return {"color": _COLOURS[position], "marker": _MARKERS[position], "markersize": 5, "linestyle": ""}


def _numbers(points: Sequence[Point]) -> Any:
    """Estimates, lower and upper ends, with NaN for null."""
    return np.array([[point.row[name] for point in points] for name in ("estimate", "conf_low", "conf_high")], float)


def _draw_curves(axes: Axes, chart: Chart, points: Sequence[Point]) -> None:
    series = chart.series
    for position, name in enumerate(series):
        curve = sorted((point for point in points if point.series == name), key=lambda point: point.place)
        x, (estimate, low, high) = [float(point.place) for point in curve], _numbers(curve)
        axes.fill_between(x, low, high, color=_COLOURS[position], alpha=min(0.16, 0.5 / len(series)), linewidth=0)
        # Marks show where few points were computed, and a point between two nulls, which has no line.
        is_sparse = len(x) <= 12 or np.isnan(estimate).any()
        axes.plot(x, estimate, marker="o" if is_sparse else "", markersize=3.5, **_look(position, True))
    if chart.neutral is not None:
        axes.axhline(chart.neutral, color=_GREY, linewidth=0.8)
    are_whole = all(float(point.place).is_integer() for point in points)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=are_whole, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")


def _draw_dots(axes: Axes, chart: Chart, points: Sequence[Point]) -> None:
    series, rows = chart.series, {place: row for row, place in enumerate(chart.places)}
    for position, name in enumerate(series):
        dots = [point for point in points if point.series == name]
        shift = 0.7 * (position - (len(series) - 1) / 2) / len(series)
        y, (estimate, low, high) = np.array([rows[point.place] + shift for point in dots]), _numbers(dots)
        axes.hlines(y, low, high, color=_COLOURS[position], linewidth=1.6)
        axes.plot(estimate, y, **_look(position, False))
        for height, point in zip(y, dots, strict=True):
            # A small effect beside a large one would be a dot on the line, so each also gets its value.
            value = rounder(point.row)(point.row["estimate"]).text.replace("-", "\N{MINUS SIGN}")
            value = value if value.startswith("\N{MINUS SIGN}") else f"\N{FIGURE SPACE}{value}"
            place = axes.get_yaxis_transform()
            axes.text(1.02, height, value, transform=place, va="center", fontsize=8, color=_COLOURS[position])
    if chart.neutral is not None:
        axes.axvline(chart.neutral, color=_GREY, linewidth=0.8, zorder=1)
    axes.set_yticks(range(len(rows)), [_label(str(place), 32) for place in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=5)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def _label(text: str, width: int, lines: int = 3) -> str:
    """Wrapped, and cut in the middle, since it is often the end that tells two labels apart."""
    half = width * lines // 2 - 4
    text = printable(text)
    text = text if len(text) <= 2 * half + 3 else f"{text[:half]}...{text[-half:]}"
    # Text between bare dollar signs would be read as mathematics.
    return textwrap.fill(text, width).replace("$", r"\$")
