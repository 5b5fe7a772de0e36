"""Which tables and notes the reply of each endpoint gets."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from app.reports import regression, wording
from app.reports.document import Cell, Figure, Reply, Report, Row, Table, check_size
from app.reports.listings import (
    NUMBERS,
    average_labels,
    estimates_table,
    grouped,
    interval_headings,
    listing,
    outcome_label,
    tests_table,
)
from app.reports.rounding import STARS, count, fixed, parenthesised, rounder


def report_of(endpoint: str, reply: Reply, at_means: bool, in_detail: bool) -> Report:
    """`in_detail` gives a lone fit its z, p and intervals, in place of a journal's stars."""
    reports: dict[str, Callable[[Reply], Report]] = {
        "fit": _fit_in_detail if in_detail else _fit,
        "effects": partial(_effects, at_means=at_means),
        "margins": partial(_margins, at_means=at_means),
        "predictions": _predictions,
        "tests": _tests,
        "compare": _compare,
        "tabulate": _tabulate,
    }
    report = reports[endpoint](reply)
    empty = Table("Results", [["Nothing to report"]], [])
    report.tables = [table for table in report.tables if table.body or table.footer] or [empty]
    return report


def _fit_in_detail(fit: Reply) -> Report:
    tables = [regression.coefficients_in_detail(fit), regression.ratios_table(fit)]
    tables += [*_effects_tables(fit), regression.measures_in_detail(fit), *_checks(fit)]
    return Report(wording.model_title(fit["model"]), tables, _notes(fit))


def _fit(fit: Reply) -> Report:
    tables = [regression.coefficients_side_by_side([fit]), regression.ratios_table(fit)]
    tables += [*_effects_tables(fit), *_checks(fit)]
    return Report(wording.model_title(fit["model"]), tables, [STARS, *_notes(fit)])


def _checks(fit: Reply) -> Iterator[Table]:
    yield tests_table("Tests", [*regression.model_tests(fit)])
    if fit["diagnostics"]:
        yield from regression.diagnostics_tables(fit["diagnostics"])


def _compare(reply: Reply) -> Report:
    fits = reply["fits"]
    tests = [(_nested_hypothesis(test, fits), test) for test in reply["tests"]]
    tests += [(f"({i}) {name}", test) for i, fit in enumerate(fits, 1) for name, test in regression.model_tests(fit)]
    tables = [regression.coefficients_side_by_side(fits), regression.effects_side_by_side(fits)]
    tables.append(tests_table("Tests", tests))
    for i, fit in enumerate(fits, 1):
        for table in regression.diagnostics_tables(fit["diagnostics"]) if fit["diagnostics"] else ():
            table.title += f" ({i})"
            tables.append(table)
    return Report("Comparison of models", tables, [STARS, *_shared_notes(fits), *_messages(reply)])


def _nested_hypothesis(test: Reply, fits: Sequence[Reply]) -> str:
    smaller, larger = sorted(test["models"], key=lambda position: fits[position]["statistics"]["n_parameters"])
    return f"({larger + 1}) adds nothing to ({smaller + 1})"


def _shared_notes(fits: Sequence[Reply]) -> Iterator[str]:
    """Each note once, with the numbers of its models unless it holds for all."""
    owners: dict[str, list[str]] = {}
    for number, fit in enumerate(fits, 1):
        for note in dict.fromkeys(_notes(fit)):
            owners.setdefault(note, []).append(f"({number})")
    for note, numbers in owners.items():
        yield note if len(numbers) == len(fits) else f"{', '.join(numbers)}: {note}"


def _effects(reply: Reply, at_means: bool) -> Report:
    return Report(wording.model_title(reply["model"]), [*_effects_tables(reply, at_means)], _notes(reply))


def _effects_tables(reply: Reply, at_means: bool = False) -> Iterator[Table]:
    if rows := reply["effects"]:
        unit = wording.effect_unit(rows[0], reply["model"])
        title = f"{wording.effects_title(rows[0], at_means)}: {unit[0].lower()}{unit[1:]}"
        yield from _averages(title, rows, reply)


def _margins(reply: Reply, at_means: bool) -> Report:
    title = f"{wording.margins_title(at_means)} of {wording.predicted(reply['model'])}"
    return Report(wording.model_title(reply["model"]), _averages(title, reply["margins"], reply), _notes(reply))


def _averages(title: str, rows: Sequence[Reply], reply: Reply) -> list[Table]:
    parts = {title: rows, "Differences": reply.get("differences", [])}
    return [estimates_table(name, grouped(part), average_labels, reply["inference"]) for name, part in parts.items()]


def _predictions(reply: Reply) -> Report:
    entries = reply["predictions"]
    size = len(entries[0]["estimate"])
    check_size(size * len(entries))
    rows = [
        {"labels": {"Row": str(i + 1)} | outcome_label(entry)} | {name: entry[name][i] for name in NUMBERS}
        for i in range(size)
        for entry in entries
    ]
    table = listing(
        f"Predictions of {wording.predicted(reply['model'])}",
        rows,
        lambda row: dict(row["labels"]),
        ["Estimate", "Std. error", *interval_headings(reply["inference"]["conf_level"])],
        lambda row: [*map(rounder(row), (row[name] for name in NUMBERS))],
    )
    return Report(wording.model_title(reply["model"]), [table], _notes(reply))


def _tests(reply: Reply) -> Report:
    title, rows = "Restrictions: left side minus right side", reply["estimates"]
    tables = [
        estimates_table(title, rows, lambda row: {"Restriction": row["restriction"]}, reply["inference"]),
        tests_table("Joint test", [("All restrictions hold", reply["joint"])]),
    ]
    return Report(wording.model_title(reply["model"]), tables, _notes(reply))


def _tabulate(reply: Reply) -> Report:
    rows, columns = reply["rows"], reply["columns"]
    if columns is None:
        body: list[Row] = [
            [wording.level(cell["row"]), count(cell["count"]), fixed(cell["percent"])] for cell in reply["cells"]
        ]
        total: Row = ["Total", count(reply["total"]), fixed(100)]
        table = Table("Frequencies", [[rows, "Count", "Percent"]], body, footer=[total])
        return Report(f"Table of {rows}", [table], _messages(reply))
    tables = [_cross_table(reply), tests_table("Test", [("Independence", reply["test"])] if reply["test"] else [])]
    if difference := reply.get("risk_difference"):
        start, end, event = (wording.level(difference[name]) for name in ("from", "to", "event"))
        title = f"{rows} = {event}: {columns} {end} against {start}"
        measures = [{**difference, "name": "Risk difference"}, {**reply["odds_ratio"], "name": "Odds ratio"}]
        inference = {"distribution": "z", "conf_level": reply["conf_level"]}
        tables.append(estimates_table(title, measures, lambda row: {"Measure": row["name"]}, inference))
    return Report(f"Table of {rows} by {columns}", tables, _messages(reply))


def _cross_table(reply: Reply) -> Table:
    lines: dict[str, list[Reply]] = {}
    for cell in reply["cells"]:
        lines.setdefault(wording.level(cell["row"]), []).append(cell)
    body: list[Row] = []
    for name, cells in lines.items():
        shares = [*(cell["column_percent"] for cell in cells), sum(cell["percent"] for cell in cells)]
        counts = [cell["count"] for cell in cells]
        body.append([name, *map(count, [*counts, sum(counts)])])
        body.append(["", *(parenthesised(Figure(f"{fixed(share).text}%")) for share in shares)])
    by_column = list(zip(*lines.values(), strict=True))
    header: list[Cell] = [f"{reply['columns']} = {wording.level(cells[0]['column'])}" for cells in by_column]
    totals = [count(sum(cell["count"] for cell in cells)) for cells in by_column]
    footer: Row = ["Total", *totals, count(reply["total"])]
    return Table("Counts and column percentages", [[reply["rows"], *header, "Total"]], body, 1, [footer], centred=True)


def _notes(reply: Reply) -> list[str]:
    model, sample = reply["model"], reply["sample"]
    notes = [f"Standard errors: {wording.errors(reply['inference'])}."]
    if "base" in model:
        notes.append(f"Base outcome: {wording.level(model['base'])}.")
    elif "event" in model and wording.level(model["event"]) not in ("1", "true"):
        notes.append(f"Event: {wording.modelled(model)}.")
    if "weights" in model:
        notes.append(f"{model['weights']['kind'].capitalize()} weights: {model['weights']['column']}.")
    if "group" in model:
        notes.append(f"Choice sets: {model['group']}.")
    where = f", where {' '.join(model['where'].split())}" if "where" in model else ""
    notes.append(f"Rows used: {sample['used']:,} of {sample['rows']:,}{where}.")
    return notes + _messages(reply)


def _messages(reply: Reply) -> list[str]:
    return [note["message"] for note in reply["notes"]]
