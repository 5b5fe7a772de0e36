"""The tables of fitted models: side by side as journals print them, or one model in detail."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from app.reports import wording
from app.reports.document import Cell, Figure, Reply, Row, Table, check_size
from app.reports.listings import estimates_table, interval_headings, listing, term_labels
from app.reports.rounding import count, fixed, parenthesised, rounder, significant, starred

INTERCEPT = "(Intercept)"
_RATIOS = {"mlogit": "Relative-risk ratios", "poisson": "Rate ratios", "negbin": "Rate ratios"}


def _share(value: float | None) -> Figure:
    return fixed(value, 4)


def _deviance(value: float | None) -> Figure:
    return significant(value) if value is not None and value < 10 else fixed(value)


_MEASURES: dict[str, tuple[str, Callable[[Any], Figure]]] = {
    "n": ("Observations", count),
    "r_squared": ("R-squared", _share),
    "adj_r_squared": ("Adjusted R-squared", _share),
    "within_r_squared": ("Within R-squared", _share),
    "sigma": ("Residual std. error", significant),
    "outside_unit_interval": ("Predictions outside [0, 1]", count),
    "pseudo_r_squared": ("Pseudo R-squared", _share),
    "log_likelihood": ("Log-likelihood", fixed),
    "deviance": ("Deviance", _deviance),
    "aic": ("AIC", fixed),
    "bic": ("BIC", fixed),
}


def coefficients_in_detail(fit: Reply) -> Table:
    rows = [*fit["coefficients"], *_constants(fit)]
    return estimates_table("Coefficients", rows, term_labels, fit["inference"])


def measures_in_detail(fit: Reply) -> Table:
    return Table("Fit", [], [[name, cell] for name, cell in _measures(fit).items()])


def ratios_table(fit: Reply) -> Table:
    def numbers(row: Reply) -> Row:
        ratio = row["ratio"]
        values = [ratio[name] for name in ("estimate", "conf_low", "conf_high")]
        if None in values or values[2] > 10 * values[1]:
            return [*map(significant, values)]
        # A ratio close to 1 needs the digits that tell its interval's ends apart.
        return [*map(rounder({**ratio, "std_error": (values[2] - values[1]) / 4}), values)]

    rows = [row for row in fit["coefficients"] if "ratio" in row and row["term"] != INTERCEPT]
    headings = ["Ratio", *interval_headings(fit["inference"]["conf_level"])]
    return listing(_RATIOS.get(fit["model"]["type"], "Odds ratios"), rows, term_labels, headings, numbers)


def coefficients_side_by_side(fits: Sequence[Reply]) -> Table:
    # Zero is no hypothesis of interest for a cutpoint, and the edge of alpha's range, so neither gets stars.
    constants = [[{**row, "p_value": None} for row in _constants(fit)] for fit in fits]
    rows = [[*fit["coefficients"], *more] for fit, more in zip(fits, constants, strict=True)]
    terms = dict.fromkeys(row["term"] for fit in fits for row in fit["coefficients"] if row["term"] != INTERCEPT)
    last = [INTERCEPT, *(str(row["term"]) for more in constants for row in more)]
    table, owners = _side_by_side("Coefficients", fits, rows, lambda row: row["term"], [*terms, *last])
    measures = [_measures(fit) for fit in fits]
    if len({wording.errors(fit["inference"]) for fit in fits}) > 1:
        for fit, cells in zip(fits, measures, strict=True):
            cells["Std. errors"] = "clustered" if fit["inference"]["vcov"] == "cluster" else fit["inference"]["vcov"]
    order = [name for name, _ in _MEASURES.values()]
    names = dict.fromkeys(name for cells in measures for name in cells)
    for name in sorted(names, key=lambda name: order.index(name) if name in order else -1):
        firsts = [owner if owners.index(owner) == column else None for column, owner in enumerate(owners)]
        table.footer.append([name, *("" if owner is None else measures[owner].get(name, "") for owner in firsts)])
    return table


def effects_side_by_side(fits: Sequence[Reply]) -> Table:
    rows = [fit["effects"] or [] for fit in fits]
    names = [wording.effect_name(row) for each in rows for row in each]
    return _side_by_side("Average marginal effects", fits, rows, wording.effect_name, names)[0]


def _side_by_side(
    title: str,
    fits: Sequence[Reply],
    rows: Sequence[Sequence[Reply]],
    name_of: Callable[[Reply], str],
    order: list[str],
) -> tuple[Table, list[int]]:
    """A column for each model and outcome, and the position of the model that owns each column."""
    columns: dict[tuple[int, str], dict[str, Reply]] = {}
    for position, (fit, each) in enumerate(zip(fits, rows, strict=True)):
        if not each:
            columns[position, wording.modelled(fit["model"])] = {}
        for row in each:
            outcome = wording.level(row["outcome"]) if "outcome" in row else None
            heading = wording.modelled(fit["model"]) + ("" if outcome is None else f" = {outcome}")
            columns.setdefault((position, heading), {})[name_of(row)] = row
    names = [name for name in dict.fromkeys(order) if any(name in column for column in columns.values())]
    check_size(len(names), len(columns))
    body: list[Row] = []
    for name in names:
        pairs = [_estimate_over_error(column.get(name)) for column in columns.values()]
        body += [[name, *(pair[0] for pair in pairs)], ["", *(pair[1] for pair in pairs)]]
    owners = [position for position, _ in columns]
    header: list[Row] = [["", *(heading for _, heading in columns)]]
    if len(fits) > 1:
        header.insert(0, ["", *(numbered(position, fits[position]) for position in owners)])
    return Table(title, header, body, centred=True), owners


def numbered(position: int, fit: Reply) -> str:
    return f"({position + 1}) {wording.model_name(fit['model'])}"


def _estimate_over_error(row: Reply | None) -> tuple[Cell, Cell]:
    if row is None:
        return "", ""
    rounded = rounder(row)
    return starred(rounded(row["estimate"]), row["p_value"]), parenthesised(rounded(row["std_error"]))


def _constants(fit: Reply) -> list[Reply]:
    statistics = fit["statistics"]
    rows: list[Reply] = [{**row, "term": f"Cutpoint {row['term']}"} for row in statistics.get("cutpoints", ())]
    return [*rows, {**statistics["alpha"], "term": "Overdispersion alpha"}] if "alpha" in statistics else rows


def _measures(fit: Reply) -> dict[str, Cell]:
    statistics = fit["statistics"]
    cells: dict[str, Cell] = {
        f"Fixed effects: {name}": count(levels) for name, levels in statistics.get("absorbed", {}).items()
    }
    for key, (name, shown) in _MEASURES.items():
        if key in statistics and not (key == "deviance" and "sigma" in statistics):
            cells[name] = shown(statistics[key])
    return cells


def model_tests(fit: Reply) -> Iterator[tuple[str, Reply]]:
    statistics = fit["statistics"]
    tests = [
        ("All slopes are zero", statistics["model_test"]),
        *((f"First stage of {test['term']} is zero", test) for test in statistics.get("first_stage", ())),
        ("Instruments are valid", statistics.get("overidentification")),
        ("Regressors are exogenous", statistics.get("endogeneity")),
        ("Variance is constant", (fit["diagnostics"] or {}).get("breusch_pagan")),
    ]
    return ((name, test) for name, test in tests if test)


def diagnostics_tables(diagnostics: Reply) -> Iterator[Table]:
    yield Table(
        "Variance inflation", [["Term", "VIF"]], [[row["term"], fixed(row["vif"])] for row in diagnostics["vif"]]
    )
    if classification := diagnostics.get("classification"):
        counts: dict[str, dict[str, Figure]] = {}
        for cell in classification["cells"]:
            counts.setdefault(wording.level(cell["observed"]), {})[wording.level(cell["predicted"])] = count(
                cell["count"]
            )
        header: Row = ["Observed", *(f"Predicted {name}" for name in counts)]
        body: list[Row] = [[observed, *(row[name] for name in counts)] for observed, row in counts.items()]
        scores = {"Share correct": classification["accuracy"], "Area under ROC curve": diagnostics.get("auc")}
        blanks = [""] * (len(counts) - 1)
        footer: list[Row] = [[name, _share(score), *blanks] for name, score in scores.items() if score is not None]
        yield Table("Classification", [header], body, footer=footer)
    if calibration := diagnostics.get("calibration"):
        body = [
            [str(number), count(group["count"]), _share(group["predicted"]), _share(group["observed"])]
            for number, group in enumerate(calibration, 1)
        ]
        yield Table("Calibration", [["Group", "Observations", "Predicted", "Observed"]], body)
