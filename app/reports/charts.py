"""What to plot for a reply: which estimates, along which axis, in which series and panels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from app.reports import wording
from app.reports.document import Reply
from app.reports.regression import INTERCEPT, numbered
from estimators.errors import FitwireError

MAX_SERIES = 10
MAX_PANELS = 12
MAX_DOTS = 150
"""In one panel."""
MAX_POINTS = 20_000


class Point(NamedTuple):
    place: str | float
    """The label of a dot's row, or the x of a point on a curve."""
    series: str
    panel: str
    row: Reply


@dataclass(frozen=True)
class Chart:
    title: str
    unit: str
    """What the estimates measure."""
    points: list[Point]
    neutral: float | None = None
    """The estimate that means no effect."""
    along: str | None = None
    """The variable that curves run along; None for a chart of dots."""
    caption: str = ""

    @property
    def series(self) -> list[str]:
        return list(dict.fromkeys(point.series for point in self.points))

    @property
    def panels(self) -> list[str]:
        return list(dict.fromkeys(point.panel for point in self.points))

    @property
    def places(self) -> list[str | float]:
        return list(dict.fromkeys(point.place for point in self.points))


def chart_of(endpoint: str, reply: Reply, at_means: bool) -> Chart:
    fits = reply["fits"] if endpoint == "compare" else [reply]
    if endpoint == "compare":
        chart = _comparison(fits)
    elif endpoint == "fit" and reply["effects"] is None:
        points = [Point(row["term"], _outcome(row, reply), "", row) for row in _slopes(reply)]
        chart = _sized(Chart("Coefficients", _coefficient_unit(reply["model"]), points, 0))
    else:
        chart = _averages(reply, at_means)
    inference = fits[0]["inference"]
    errors = " or ".join(dict.fromkeys(wording.errors(fit["inference"]) for fit in fits))
    names = "" if endpoint == "compare" else f"{wording.model_name(reply['model'])}, "
    caption = f"{names}{fits[0]['sample']['used']:,} rows. {wording.percent(inference['conf_level'])} intervals"
    return replace(chart, caption=f"{caption}; standard errors: {errors}.")


def _slopes(fit: Reply) -> list[Reply]:
    return [row for row in fit["coefficients"] if row["term"] != INTERCEPT]


def _coefficient_unit(model: Reply) -> str:
    if "base" in model:
        return f"Log odds against {model['outcome']} = {wording.level(model['base'])}"
    return f"Coefficient for {wording.modelled(model)}"


def _outcome(row: Reply, fit: Reply) -> str:
    return f"{fit['model']['outcome']} = {wording.level(row['outcome'])}" if "outcome" in row else ""


def _comparison(fits: Sequence[Reply]) -> Chart:
    has_effects = fits[0]["effects"] is not None
    points = [
        Point(wording.effect_name(row) if has_effects else row["term"], numbered(i, fit), _outcome(row, fit), row)
        for i, fit in enumerate(fits)
        for row in (fit["effects"] if has_effects else _slopes(fit))
    ]
    units = dict.fromkeys(
        f"Change in {wording.predicted(fit['model'])}" if has_effects else _coefficient_unit(fit["model"])
        for fit in fits
    )
    if len(units) > 1:  # Estimates of different outcomes are named in the legend, not on the shared axis.
        names = {numbered(i, fit): wording.modelled(fit["model"]) for i, fit in enumerate(fits)}
        points = [point._replace(series=f"{point.series}: {names[point.series]}") for point in points]
    unit = next(iter(units)) if len(units) == 1 else "Estimate"
    return _sized(Chart("Average marginal effects" if has_effects else "Coefficients", unit, points, 0))


def _averages(reply: Reply, at_means: bool) -> Chart:
    model, differences = reply["model"], reply.get("differences")
    rows = differences or reply.get("margins") or reply.get("effects")
    if not rows:
        raise _nothing_to_plot()
    if "variable" in rows[0]:
        title, unit = wording.effects_title(rows[0], at_means), wording.effect_unit(rows[0], model)
        neutral: float | None = float(rows[0]["scale"] in wording.RATIO_SCALES)
    else:
        title, unit, neutral = wording.margins_title(at_means), wording.predicted(model), None
    if differences:
        title, unit, neutral = f"{title}: differences", f"{unit}, difference", 0
    along = None if differences else _curve_variable(rows)

    def effect(row: Reply) -> str:
        return wording.effect_name(row) if "variable" in row else ""

    def effect_of(row: Reply) -> str:
        return effect(row) and f"Effect of {effect(row)}"

    def outcome(row: Reply) -> str:
        return _outcome(row, reply)

    def cell(row: Reply) -> str:
        name = wording.cell_name({key: value for key, value in wording.settings(row).items() if key != along})
        return f"{name} minus {wording.cell_name(wording.settings(row['versus']))}" if differences else name

    def chart(place: Callable[[Reply], str | float], series: _Naming, panel: _Naming) -> Chart:
        points = [Point(place(row), series(row), panel(row), row) for row in rows]
        return Chart(title, unit, points, neutral, along)

    has_cells = bool(cell(rows[0]))
    if along is not None:
        series, panel = (cell, _joined(effect_of, outcome)) if has_cells else (outcome, effect_of)
        return _sized(chart(lambda row: float(wording.settings(row)[along]), series, panel))
    if has_cells and effect(rows[0]) and not differences and len(set(map(cell, rows))) <= MAX_SERIES:
        return _sized(chart(effect, cell, outcome))
    if not has_cells and not effect(rows[0]):
        return _sized(chart(lambda row: outcome(row) or "All rows", _joined(), _joined()))
    return _sized(chart(_joined(effect, cell), outcome, _joined()))


_Naming = Callable[[Reply], str]


def _joined(*namings: _Naming) -> _Naming:
    return lambda row: ", ".join(filter(None, (naming(row) for naming in namings)))


def _curve_variable(rows: Sequence[Reply]) -> str | None:
    """The numeric `at` variable with the most values, if it has three; else such a `by` column with many."""
    for kind, fewest in (("at", 3), ("by", 8)):
        values = {
            name: {row[kind][name] for row in rows}
            for name in rows[0][kind]
            if kind == "at" or name not in rows[0]["at"]
        }
        sizes = {name: len(seen) for name, seen in values.items() if all(map(_is_measure, seen))}
        if sizes and max(sizes.values()) >= fewest:
            return str(max(sizes, key=sizes.__getitem__))
    return None


def _is_measure(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def _sized(chart: Chart) -> Chart:
    if all(point.row["estimate"] is None for point in chart.points):
        raise _nothing_to_plot()
    sizes = [("series", len(chart.series), MAX_SERIES), ("panels", len(chart.panels), MAX_PANELS)]
    sizes.append(("points", len(chart.points), MAX_POINTS))
    if chart.along is None:
        sizes.append(("intervals in a panel", len(chart.places) * len(chart.series), MAX_DOTS))
    for what, size, most in sizes:
        if size > most:
            way_out = "Ask `effects` for fewer `variables`, use fewer groups or models, or ask for a table."
            raise FitwireError("invalid_request", f"The plot would have {size:,} {what}; {most:,} fit. {way_out}")
    return chart


def _nothing_to_plot() -> FitwireError:
    detail = "There is no estimate to plot: the model has no regressor, or every estimate is null."
    return FitwireError("invalid_request", f"{detail} Ask for a table to see the notes.")
