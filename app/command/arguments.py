"""The flags of `fitwire fit`. Their values are checked by the same classes as a request's."""

import argparse

MODEL_FLAGS = {
    "where": ("FILTER", "keep the rows where this is true, such as 'year == 87'"),
    "event": ("VALUE", "the value of a binary outcome that is modelled"),
    "vcov": ("KIND", "auto, classical, robust, hc0, hc1, hc2, hc3 or bootstrap"),
    "method": ("NAME", "ml, firth or nls"),
    "missing": ("RULE", "drop incomplete rows, or give an error"),
    "group": ("COLUMN", "for clogit: the column that identifies a choice set"),
}
READING_FLAGS = {
    "sheet": ("NAME", "the sheet of a workbook, by name or position"),
    "header_row": ("N", "the row of column names, from 1; 0 if there is none"),
    "footer_rows": ("N", "rows at the end that are not data"),
    "delimiter": ("CHAR", "the character between cells, or tab or space"),
    "decimal": ("MARK", "the decimal mark: . or ,"),
    "date_order": ("ORDER", "dmy, mdy or ymd"),
    "encoding": ("NAME", "the text encoding, such as cp1251"),
    "missing_cells": ("CELLS", "cells that mean a missing value, such as NA,-99"),
}


def describe(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'Example: fitwire fit sample:mroz "inlf ~ educ + age" --type logit --output effects.png'
    parser.add_argument("file", help="CSV, Excel, Stata, SPSS, Parquet, Arrow or JSON; or a sample, as in sample:mroz")
    parser.add_argument("formula", nargs="+", help='such as "y ~ x + I(x^2)"; several are compared side by side')

    model = parser.add_argument_group("model")
    kinds = "ols (default), lpm, logit, probit, mlogit, ologit, oprobit, poisson, negbin or clogit"
    model.add_argument("-t", "--type", action="append", help=f"{kinds}; repeat it to compare types")
    _add(model, MODEL_FLAGS)
    model.add_argument("--cluster", action="append", metavar="COLUMN", help="cluster the errors; twice for two-way")
    model.add_argument("--weights", nargs=2, metavar=("KIND", "COLUMN"), help="frequency, sampling or analytic")
    model.add_argument("--reps", type=int, metavar="N", help="bootstrap replicates (default: 999)")
    model.add_argument("--seed", type=int, metavar="N", help="seed of the bootstrap (default: 0)")
    for flag, value, text in [
        ("--reference", "LEVEL", "the reference level of a category, or the base outcome"),
        ("--order", "A,B,...", "the levels of a category, in order"),
        ("--labels", "CODE=LABEL,...", "a label for each code of a category"),
    ]:
        model.add_argument(flag, nargs=2, action="append", default=[], metavar=("COLUMN", value), help=text)
    model.add_argument("--no-derived-columns", action="store_true", help="hold a column such as expersq fixed")

    result = parser.add_argument_group("result")
    result.add_argument("-f", "--format", help="text (default), markdown, html, latex, csv, json, svg or png")
    result.add_argument("-o", "--output", metavar="PATH", help="write to a file, whose ending sets the format")
    result.add_argument("--conf-level", type=float, default=0.95, metavar="P", help="default: %(default)s")
    result.add_argument("--no-effects", action="store_true", help="leave out the average marginal effects")
    result.add_argument("--diagnostics", action="store_true", help="add variance inflation and other checks")
    shown = "show a bar during long work (default: in a terminal)"
    result.add_argument("--progress", action=argparse.BooleanOptionalAction, help=shown)

    _add(parser.add_argument_group("reading the file"), READING_FLAGS)


def _add(group: argparse._ArgumentGroup, flags: dict[str, tuple[str, str]]) -> None:
    for name, (value, text) in flags.items():
        group.add_argument(f"--{name.replace('_', '-')}", metavar=value, help=text)
