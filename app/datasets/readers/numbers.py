"""Numbers as people write them: decimal commas, thousands marks, currencies, percentages and accountants' minuses."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.readers.plain_numbers import WHOLE_CODE, Mark, converted, note_comma, plain_numbers
from app.datasets.readers.reading import Reading
from app.datasets.readers.text_column import TextColumn, any_true, blank_out, has_digit
from estimators.errors import FitwireError, quoted

_EXPONENT = r"([eE][-+]?\d+)?"
_FITS: dict[Mark, str] = {
    ".": rf"^(\d*|[1-9]\d{{0,2}}([,' ]\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})(\.\d+)?{_EXPONENT}$",
    ",": rf"^(\d*|[1-9]\d{{0,2}}([.' ]\d{{3}})+)(,\d+)?{_EXPONENT}$",
}
_UNIT = r"%|(?:US|R|A|C|HK|NZ)?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|CZK|INR|kr\.?|zł|Kč|Fr\."
_PARTS = (
    rf"^(?P<sign>[-+(]?) *(?P<prefix>{_UNIT})? *(?P<inner_sign>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?(?:[eE][-+]?\d+)?)"
    rf"(?P<inner_end>\)?) *(?P<suffix>{_UNIT})?(?P<end>[-)]?)$"
)


def _contains(cells: Any, text: str) -> bool:
    return any_true(pc.match_substring(cells, text))


def _fitting(digits: Any, mark: Mark) -> Any:
    return pc.match_substring_regex(digits, _FITS[mark])


def _shown_mark(text: TextColumn, digits: Any) -> Mark | None:
    """The mark of most of the cells that can be read in only one way."""
    point, comma = _fitting(digits, "."), _fitting(digits, ",")
    points, commas = text.count(pc.and_not(point, comma)), text.count(pc.and_not(comma, point))
    return None if points == commas == 0 else "." if points >= commas else ","


@dataclass(frozen=True)
class WrittenNumbers:
    """A column that is mostly numbers, each distinct value taken apart."""

    text: TextColumn
    digits: Any
    """With their marks; null where the value is not a number."""
    is_negative: Any
    unit: str
    mark: Mark | None
    """What the column itself shows."""

    def read(self, name: str, file_marks: Collection[Mark | None], delimiter: str | None, reading: Reading) -> Any:
        mark = reading.options.decimal or self.mark or self._settle(name, file_marks, delimiter, reading)
        digits = blank_out(self.digits, pc.invert(_fitting(self.digits, mark)))
        thousands = "," if mark == "." else "."
        if mark == "," and _contains(digits, ","):
            note_comma(name, reading)
        if _contains(digits, thousands):
            if mark == ",":
                self._refuse_decimal_points(name, digits)
            message = f"{quoted(thousands)} was read as a thousands mark. To change that, give `decimal`."
            reading.note("thousands_mark", message, name)
        digits = pc.replace_substring(pc.replace_substring_regex(digits, f"[{thousands}' ]", ""), ",", ".")
        if self.unit == "%":
            reading.note("percent", "percentages were read as fractions, so that 12% is 0.12.", name)
        elif self.unit:
            reading.note("currency", f"the currency {quoted(self.unit)} was left off the numbers.", name)
        sign, scale = pc.if_else(self.is_negative, "-", ""), "e-2" if self.unit == "%" else ""
        return _column(self.text, pc.binary_join_element_wise(sign, digits, scale, ""))

    def _refuse_decimal_points(self, name: str, fitting: Any) -> None:
        """A cell like 1.5 is a number even among decimal commas, and 7.125 beside it may then not be 7125."""
        others = self.text.values.filter(pc.and_(fitting.is_null(), self.digits.is_valid()))
        doubtful = self.text.values.filter(pc.and_(pc.match_substring(fitting, "."), _fitting(fitting, ".")))
        if len(others) and len(doubtful):
            detail = (
                f"Column {quoted(name)} has a point for thousands in {quoted(doubtful[0].as_py())} but for decimals in "
                f"{quoted(others[0].as_py())}. Write its numbers in one way."
            )
            raise FitwireError("invalid_data", detail, [name])

    def _settle(self, name: str, file_marks: Collection[Mark | None], delimiter: str | None, reading: Reading) -> Mark:
        """The mark for a column that fits both."""
        is_open = pc.and_(pc.match_substring_regex(self.digits, "[.,]"), _fitting(self.digits, "."))
        if not any_true(is_open):
            return "."
        if len(file_marks) == 1:
            return "," if "," in file_marks else "."
        if not file_marks and delimiter != ";" and not _contains(self.digits.filter(is_open), ","):
            if delimiter != ",":
                message = "the point was read as the decimal mark. If it marks thousands, set `decimal` to a comma."
                reading.note("decimal_point", message, name)
            return "."
        example = self.text.values.filter(is_open)[0].as_py()
        detail = (
            f"Column {quoted(name)} holds {quoted(example)}, and nothing in the file settles whether that marks "
            "decimals or thousands. Give the decimal mark, '.' or ',', as the upload field `decimal`."
        )
        raise FitwireError("invalid_data", detail, [name])


def _column(text: TextColumn, respelled: Any) -> Any:
    """Numbers; or, if some values have no plain spelling, text that the estimators read as numbers with strays."""
    values = pc.coalesce(respelled, text.present())
    numbers = converted(values, ".")
    return replace(text, values=values).encoded() if numbers is None else text.cells(numbers)


def among_words(name: str, text: TextColumn, reading: Reading) -> tuple[Any, Mark | None] | None:
    """Like `plain_numbers`, for bare numbers beside a few words such as "refused". It spares taking each apart."""
    if text.rarely(lambda values: pc.match_substring_regex(values, r"^[-+.,\deE]+$")):
        return None
    is_number = has_digit(text.values)
    numbers = blank_out(text.values, pc.invert(is_number))
    if not text.mostly(is_number) or not (plain := plain_numbers(name, numbers, reading)):
        return None
    has_commas = (reading.options.decimal or plain[1]) == ","
    return _column(text, pc.replace_substring(numbers, ",", ".") if has_commas else numbers), plain[1]


def written_numbers(text: TextColumn) -> WrittenNumbers | None:
    """None for a column that is not mostly numbers, or whose leading zeros show codes."""
    if text.rarely(lambda values: pc.match_substring_regex(_in_ascii(values), _PARTS)):
        return None
    if any_true(pc.match_substring_regex(text.values, WHOLE_CODE)):
        return None
    parts = pc.extract_regex(_in_ascii(text.values), _PARTS)
    if not text.mostly(parts.is_valid()):
        return None

    def joined(*fields: str) -> Any:
        return pc.binary_join_element_wise(*(pc.struct_field(parts, field) for field in fields), "")

    digits, signs, units = (
        joined("digits"),
        joined("sign", "inner_sign", "inner_end", "end"),
        joined("prefix", "suffix"),
    )
    is_negative = pc.is_in(signs, pa.array(["-", "()"]))
    is_number = pc.and_(
        pc.or_(is_negative, pc.is_in(signs, pa.array(["", "+"]))), pc.or_(_fitting(digits, "."), _fitting(digits, ","))
    )
    distinct_units = set(pc.unique(units.filter(is_number)).to_pylist())
    unit = max(distinct_units, default="")
    # Amounts in two currencies, or 5 beside 5%, are not on one scale. The marked cells then stay text.
    if len(distinct_units - {""}) > 1 or distinct_units == {"", "%"}:
        is_number, unit = pc.and_(is_number, pc.equal(units, "")), ""
    if not text.mostly(is_number):
        return None
    digits = blank_out(digits, pc.invert(is_number))
    return WrittenNumbers(text, digits, is_negative, unit, _shown_mark(text, digits))


def _in_ascii(values: Any) -> Any:
    """With plain minus signs, spaces and apostrophes."""
    if not pc.all(pc.string_is_ascii(values)).as_py():
        for pattern, plain in (("[\u2212\u2013]", "-"), (r"\p{Zs}", " "), ("\u2019", "'")):
            values = pc.replace_substring_regex(values, pattern, plain)
    return values
