"""Shortcuts look at a column's first cells or at some of its values. One odd cell anywhere must still count."""

import pytest

from app.schemas.datasets import UploadOptions

ROWS = 30_000
LATE = 25_000


def with_late_cell(cell, usual):
    cells = [usual] * ROWS
    cells[LATE] = cell
    return "x;note\n" + "".join(f"{cell};{'padding ' * 8}\n" for cell in cells)


@pytest.mark.parametrize(
    ("usual", "cell", "kind", "value"),
    [
        ("12", "007", "text", "007"),
        ("0.5", " 007", "text", "007"),
        ("0,5", "007", "text", "007"),
        ("12", "9007199254740993", "number", 2**53 + 1),
        ("12", "0x1F", "mixed", "0x1F"),
        ("12", "2,5", "number", 2.5),
        ("12", ".", "number", None),
        ("0.5", "1,234.5", "number", 1234.5),
        ("0,5", "1.234", "number", 1234),
        ("0,5", "NA", "number", None),
        ("0,5", "", "number", None),
        ("0,5", ",", "mixed", ","),
    ],
)
def test_a_late_cell(read, usual, cell, kind, value):
    result = read(with_late_cell(cell, usual))
    assert (result.kinds["x"], result.cells["x"][LATE]) == (kind, value)


def test_a_late_point_that_may_mark_thousands(refusal):
    assert "'7.903'" in refusal(with_late_cell("7.903", "12"))


def test_a_point_with_two_meanings(refusal):
    detail = refusal("x;y\n0,5;1\n2,25;1\n1.5;0\n7.125;1\n")
    assert "'1.5'" in detail
    assert "'7.125'" in detail


def test_a_late_byte_that_is_not_utf_8(refusal):
    content = with_late_cell("12", "12").replace("note", "né").encode() + b"1;Z\xfcrich\n"
    assert "`encoding`" in refusal(content)


@pytest.mark.parametrize(("odd", "kind"), [("refused", "mixed"), ("007", "text")])
def test_describing_distinct_numbers_with_one_odd_cell(catalog_with, tmp_path, odd, kind):
    numbers = [(i * 7 + 1000) % 3000 - 99.5 for i in range(3000)]
    cells = [*numbers, "", odd]
    content = "x,y\n" + "".join(f"{cell},1\n" for cell in cells)
    (file := tmp_path / "upload").write_text(content)
    dataset = catalog_with().add(file, "file", UploadOptions(), None)
    column = dataset.columns[0]
    assert (column.type, column.missing) == (kind, 1)
    if kind == "text":
        assert column.level_count == 3001
    else:
        assert column.range == [-99.5, 2899.5]
        assert dataset.preview["x"] == numbers[:10]
        assert "text in 1 of its rows, first 'refused' in row 3002" in dataset.notes[0]["message"]


def test_describing_identifiers(catalog_with, tmp_path):
    names = [f"c-{i * 7 % 3000:x}" for i in range(3000)]
    cells = [names[5], "", *names]
    (file := tmp_path / "upload").write_text("id,y\n" + "".join(f"{cell},1\n" for cell in cells))
    dataset = catalog_with().add(file, "file", UploadOptions(), None)
    column = dataset.columns[0]
    assert (column.type, column.missing, column.level_count) == ("text", 1, 3000)
    assert column.levels == sorted(names)[:50]
    assert dataset.preview["id"] == [cell or None for cell in cells[:10]]


@pytest.mark.parametrize("mark", [".", ","])
def test_distinct_numbers_beside_a_word(read, mark):
    numbers = [i / 4 - 99 for i in range(3000)]
    cells = [*(str(number).replace(".", mark) for number in numbers), "refused, twice"]
    result = read("x;y\n" + "".join(f"{cell};1\n" for cell in cells))
    assert (result.kinds["x"], result.cells["x"]) == ("mixed", [*numbers, "refused, twice"])
