"""Tables with one line for each estimate or test."""

from collections.abc import Callable, Sequence

from app.reports import wording
from app.reports.document import Reply, Row, Table, check_size
from app.reports.rounding import fixed, p_value, rounder

Labels = Callable[[Reply], dict[str, str]]
"""The cells that name a row, by heading."""

NUMBERS = ("estimate", "std_error", "conf_low", "conf_high")


def interval_headings(conf_level: float) -> list[str]:
    return [f"{wording.percent(conf_level)} low", f"{wording.percent(conf_level)} high"]


def estimates_table(title: str, rows: Sequence[Reply], labels: Labels, inference: Reply) -> Table:
    def numbers(row: Reply) -> Row:
        estimate, error, low, high = map(rounder(row), (row[name] for name in NUMBERS))
        return [estimate, error, fixed(row["statistic"]), p_value(row["p_value"]), low, high]

    headings = ["Estimate", "Std. error", inference["distribution"], "p", *interval_headings(inference["conf_level"])]
    return listing(title, rows, labels, headings, numbers)


def listing(title: str, rows: Sequence[Reply], labels: Labels, headings: Row, numbers: Callable[[Reply], Row]) -> Table:
    check_size(len(rows))
    named = [labels(row) for row in rows]
    names = list(dict.fromkeys(name for cells in named for name in cells))
    body: list[Row] = []
    previous: list[str] = []
    for row, cells in zip(rows, named, strict=True):
        current = [cells.get(name, "") for name in names]
        # A label that heads a run of rows is written once.
        repeats = 0
        while repeats < len(previous) - 1 and current[repeats] == previous[repeats]:
            repeats += 1
        body.append([*[""] * repeats, *current[repeats:], *numbers(row)])
        previous = current
    return Table(title, [[*map(str.strip, names), *headings]], body, len(names))


def tests_table(title: str, tests: Sequence[tuple[str, Reply]]) -> Table:
    body: list[Row] = [
        [
            name,
            wording.test_method(test),
            wording.test_distribution(test),
            fixed(test["statistic"]),
            p_value(test["p_value"]),
        ]
        for name, test in tests
    ]
    return Table(title, [["Hypothesis", "Test", "Distribution", "Statistic", "p"]], body, 3)


def outcome_label(row: Reply) -> dict[str, str]:
    return {"Outcome": wording.level(row["outcome"])} if "outcome" in row else {}


def term_labels(row: Reply) -> dict[str, str]:
    return outcome_label(row) | {"Term": row["term"]}


def average_labels(row: Reply) -> dict[str, str]:
    """For a row of effects, margins or differences."""
    labels = {"Variable": wording.effect_name(row)} if "variable" in row else {}
    labels |= outcome_label(row)
    # The space keeps a column that is itself called Outcome apart from the heading.
    labels |= {f"{name} ": wording.level(value) for name, value in wording.settings(row).items()}
    if "versus" in row:
        labels["Minus"] = wording.cell_name(wording.settings(row["versus"]))
    return labels or {"Rows": "all"}


def grouped(rows: Sequence[Reply]) -> list[Reply]:
    """Rows of averages, with those of one variable and outcome together and otherwise in their order."""
    groups: dict[tuple[str, ...], list[Reply]] = {}
    for row in rows:
        key = wording.effect_name(row) if "variable" in row else "", *outcome_label(row).values()
        groups.setdefault(key, []).append(row)
    return [row for group in groups.values() for row in group]
