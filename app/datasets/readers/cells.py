"""Giving each column of a delimited file or sheet its type.

Clean numbers take a quick route. All other text is examined once per distinct value. Whatever is not rewritten here
is left to the estimators' rule for numbers and text.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.readers.dates import read_dates
from app.datasets.readers.layout import TOTAL, Row
from app.datasets.readers.numbers import among_words, written_numbers
from app.datasets.readers.plain_numbers import Mark, plain_numbers
from app.datasets.readers.reading import Reading, in_threads
from app.datasets.readers.text_column import TextColumn, any_true

_ERROR_NAMES = "N/A NV DIV/0! VALUE! VALEUR! WERT! REF! BEZUG! NAME? NUM! ZAHL! NULL! SPILL! CALC!"
_ERROR_CELLS = pa.array([f"#{name}" for name in _ERROR_NAMES.split()])
_WITH_UNIT = r"^\p{Sc}? ?-?[0-9][0-9.,]*( [\pL°%\p{Sc}]\S{0,5}|[%\p{Sc}])$|^\p{Sc} ?-?[0-9]"
"""Slow to compile, so its start is tried first."""


def typed_table(
    header: Row,
    cells: list[Any],
    reading: Reading,
    *,
    delimiter: str | None = None,
    text_is_quoted: bool = False,
) -> Any:
    """A table from columns of text, in which null stands for a bare NA. Columns of other types pass through.

    It empties `cells`, so that each column's text is freed once it is read.
    """
    used = [i for i, name in enumerate(header) if name or not _is_blank(cells[i])]
    names = dict(zip(used, reading.column_names(header[i] for i in used), strict=True))
    columns = {name: cells[i] for i, name in names.items()}
    rows = len(cells[0])
    cells.clear()
    textual = [name for name, column in columns.items() if column.type == pa.string()]
    has_bare_na = {name for name in textual if columns[name].null_count}
    marks: set[Mark | None] = set()

    def numbers_or_text(name: str) -> TextColumn | None:
        if not (plain := plain_numbers(name, columns[name], reading)):
            text = _without_missing(name, TextColumn.of(columns[name]), reading)
            columns[name] = None
            if not (plain := among_words(name, text, reading)):
                return text
        columns[name], mark = plain
        marks.add(mark)
        return None

    unread = in_threads(numbers_or_text, textual, worthwhile=rows >= 12_000)
    texts = {name: text for name, text in zip(textual, unread, strict=True) if text}
    written = {name: found for name in texts if (found := written_numbers(texts[name]))}
    marks.update(numbers.mark for numbers in written.values())
    for name, numbers in written.items():
        columns[name] = numbers.read(name, marks - {None}, delimiter, reading)
        del texts[name]
    for name, converted in (read_dates(texts, reading) | _booleans(texts)).items():
        columns[name] = converted
        del texts[name]
    na_is_missing = text_is_quoted or bool(has_bare_na - set(texts))
    for name, text in texts.items():
        _note_oddities(name, text, reading)
        columns[name] = _settle_na(name, text, na_is_missing, reading).encoded()
    _note_unlabelled_total(columns, reading)
    return pa.table(columns)


def _is_blank(cells: Any) -> bool:
    if cells.type != pa.string():
        return bool(cells.null_count == len(cells))
    return not any_true(pc.not_equal(pc.utf8_trim_whitespace(cells), ""))


def _without_missing(name: str, text: TextColumn, reading: Reading) -> TextColumn:
    text = text.without(pc.is_in(text.values, pa.array(["", *reading.options.missing_texts])))
    if any_true(is_error := pc.is_in(text.values, _ERROR_CELLS)):
        reading.note("error_cells", "spreadsheet errors such as #N/A were read as missing.", name)
    return text.without(is_error)


def _booleans(texts: dict[str, TextColumn]) -> dict[str, Any]:
    found = {}
    for name, text in texts.items():
        if len(text.values) < 50:
            words = pc.utf8_lower(text.present())
            if words.null_count < len(words) and set(words.to_pylist()) <= {"true", "false", None}:
                found[name] = text.cells(pc.equal(words, "true"))
    return found


def _settle_na(name: str, text: TextColumn, na_is_missing: bool, reading: Reading) -> TextColumn:
    """In a column of text, a bare NA may be a missing value or North America."""
    if not text.codes.null_count:
        return text
    if reading.options.missing is not None:
        return text if "NA" in reading.options.missing_texts else text.filled("NA")
    if na_is_missing or not len(text.values):
        message = "a bare NA was read as missing, as the rest of the file shows. To keep it, set `missing` to a comma."
        reading.note("na_as_missing", message, name)
        return text
    reading.note("na_as_text", "NA was read as text. If it means a missing value, set `missing` to NA.", name)
    return text.filled("NA")


def _note_oddities(name: str, text: TextColumn, reading: Reading) -> None:
    if any_true(pc.match_substring_regex(text.values, TOTAL)):
        reading.note("possible_total", "some rows are labelled as totals. If they are, filter them with `where`.", name)
    if text.mostly_match(r"^\p{Sc}? ?-?[0-9]") and text.mostly_match(_WITH_UNIT):
        message = "read as text, because the numbers carry units or differing symbols. Remove those to use the numbers."
        reading.note("numbers_with_units", message, name)


def _note_unlabelled_total(columns: dict[str, Any], reading: Reading) -> None:
    def ends_in_sum(numbers: Any) -> bool:
        last, above = numbers[-1], numbers[:-1]
        if not last or not last > np.fmax.reduce(above):
            return False
        with np.errstate(all="ignore"):
            return bool(np.isclose(last, np.nansum(above)))

    numeric = {name: np.asarray(cells) for name, cells in columns.items() if cells.type == pa.float64()}
    ending = [name for name, numbers in numeric.items() if len(numbers) > 3 and not np.isnan(numbers[-1])]
    sums = [name for name in ending if ends_in_sum(numeric[name])]
    if 2 * len(sums) > len(ending):
        message = "the last row is the sum of those above it. If it is a total, set `footer_rows` to leave it out."
        reading.note("possible_total", message, *sums)
