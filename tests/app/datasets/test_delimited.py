import gzip
import io
import zipfile

import pytest

from app.datasets.settings import FileLimits

PLAIN = "y,price,town\n0,1234.5,Zürich\n1,,Bern\n1,-2.25,Genève\n"
CELLS = {"y": [0, 1, 1], "price": [1234.5, None, -2.25], "town": ["Zürich", "Bern", "Genève"]}
GERMAN = "y;price;town\r\n0;1.234,5;Zürich\r\n1;;Bern\r\n1;-2,25;Genève\r\n"


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


SPELLINGS = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.strip(),
    "byte order mark": PLAIN.encode("utf-8-sig"),
    "UTF-16": PLAIN.encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "German Excel": GERMAN.encode("cp1252"),
    "declared separator": "sep=;\r\n" + GERMAN,
    "French Excel": GERMAN.replace("1.234", "1\u202f234"),
    "Swiss Excel": "y;price;town\n0;1\u2019234.5;Zürich\n1;;Bern\n1;-2.25;Genève\n",
    "accounting": 'y,price,town\n0," $1,234.50 ",Zürich\n1,,Bern\n1, $(2.25),Genève\n',
    "euros": "y;price;town\n0;1.234,50 €;Zürich\n1;;Bern\n1;\u22122,25 €;Genève\n",
    "accents apart": PLAIN.replace("ü", "u\u0308"),
    "spaces around cells": 'y , price, town\n0, 1234.5 , "Zürich"\n1, , Bern \n 1, -2.25, "Genève"\n',
    "lined up with spaces": "  y   price  town\n  0  1234.5  Zürich \n  1       .  Bern\n  1   -2.25  Genève\n",
    "title": "Shop survey,,\n,,\n" + PLAIN,
    "title of two lines": '"Shop\nsurvey"\n\n\n' + PLAIN,
    "export details": "Exported,2024-05-01\nBy,the shop\nRows,3\n" + PLAIN,
    "comments": "# prices, in francs\n# second wave\n" + PLAIN,
    "group names": "Outcome,Shop,\n" + PLAIN,
    "units": PLAIN.replace("town\n", "town\n0 or 1,francs,\n"),
    "blank rows": PLAIN.replace("Bern\n", "Bern\n\n,,\n   \n") + ",,\n\n",
    "empty last column": PLAIN.replace("\n", ",\n"),
    "empty last cell in the rows alone": PLAIN.replace("\n", ",\n").replace("town,", "town"),
    "total and remark": PLAIN + "Total,1232.25,\n\nSource: the shop\n",
    "error cell": PLAIN.replace(",,", ",#DIV/0!,"),
    "gzip": gzip.compress(PLAIN.encode()),
    "zip": zipped(table=PLAIN),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_table(read, spelling):
    assert read(SPELLINGS[spelling]).cells == CELLS


def test_a_clean_file_needs_no_note(read):
    assert read(PLAIN).notes == {}


def test_rows_left_out_are_noted_and_can_be_kept(read):
    content = "firm,sales\nShell,1\nBP,2\nTotal,5\n"
    assert "'Total', '5'" in read(content).notes["rows_skipped"]["message"]
    assert read(content, footer_rows=0).cells["firm"] == ["Shell", "BP", "Total"]
    assert read(content, footer_rows=2).cells["firm"] == ["Shell"]


def test_a_last_row_with_only_a_name_is_data(read):
    assert read("town,x\nBern,1\nBasel,2\nChur,\n").cells["x"] == [1, 2, None]


def test_a_total_with_no_label_is_pointed_out(read):
    assert read("a,b\n1,2.5\n2,3\n4,1\n7,6.5\n").notes["possible_total"]["names"] == ["a", "b"]


@pytest.mark.parametrize(
    "content",
    [
        '"","x","area"\n"1",1.5,"NA"\n"2",2,NA\n"3",NA,"EU"\n',
        '"x" "area"\n"1" 1.5 "NA"\n"2" 2 NA\n"3" NA "EU"\n',
        '"","x","area"\n"1",1.5,"NA"\n"2",2,NA\n"3",NA,"EU"\nSource: a survey of shops\n',
    ],
)
def test_r_tells_missing_from_north_america_by_quotes(read, content):
    assert read(content).cells == {"column_1": [1, 2, 3], "x": [1.5, 2, None], "area": ["NA", None, "EU"]}


@pytest.mark.parametrize(
    ("content", "options", "area", "note"),
    [
        ("x,area\n1,NA\n2,EU\n", {}, ["NA", "EU"], "na_as_text"),
        ('x,area\n1,NA\n2,"EU, west"\n', {}, ["NA", "EU, west"], "na_as_text"),
        ("x,area\n1,NA\nNA,EU\n", {}, [None, "EU"], "na_as_missing"),
        ("x, area\n1, NA\nNA, EU\n", {}, [None, "EU"], "na_as_missing"),
        ("x ,area \n1 ,NA \nNA ,EU \n", {}, [None, "EU"], "na_as_missing"),
        ("x,area\n1,NA\n2,EU\n", {"missing": "NA"}, [None, "EU"], None),
        ("x,area\n1,NA\nNA,EU\n", {"missing": ","}, ["NA", "EU"], None),
    ],
)
def test_a_bare_na_in_text(read, content, options, area, note):
    result = read(content, **options)
    assert result.cells["area"] == area
    assert list(result.notes) == ([note] if note else [])


def test_declared_missing_codes(read):
    result = read("x,z,t\n-99,1,?\n-99.0,?,a\n2.5,3,b\n", missing="-99, ?")
    assert result.cells == {"x": [None, None, 2.5], "z": [1, None, 3], "t": [None, "a", "b"]}


@pytest.mark.parametrize(
    ("content", "options", "x"),
    [
        ('x,z\n"7,903",12.5\n15,1\n', {}, [7903, 15]),
        ("x;z\n7,903;12,5\n15;1\n", {}, [7.903, 15]),
        ("x;z\n7.903;12,5\n15;1\n", {}, [7903, 15]),
        ("x;z\n7.903;0.125\n15;1\n", {}, [7.903, 15]),
        ("x,z\n7.903,1\n15,1\n", {}, [7.903, 15]),
        ('x,z\n"7,903",1\n"1,200,300",1\n', {}, [7903, 1200300]),
        ('x,z\n"12,34,567",1\n5,1\n', {}, [1234567, 5]),
        ("x;z\n7,903;1\n15;1\n", {"decimal": ","}, [7.903, 15]),
        ("x;z\n7,903;1\n15;1\n", {"decimal": "."}, [7903, 15]),
        ("x,z\n7.903,1\n15,1\n", {"decimal": ","}, [7903, 15]),
        ("x\n1,5\n2,25\n", {}, [1.5, 2.25]),
        ("x,z\n12.3%,1\n-7%,1\n", {}, [0.123, -0.07]),
        ("x,z\n12.5-,1\n(3),1\n", {}, [-12.5, -3]),
        ("x,z\n1e3,1\n+.5,1\n", {}, [1000, 0.5]),
        ("x,z\nn/a,1\nNULL,1\n.,1\n2,1\n", {}, [None, None, None, 2]),
    ],
)
def test_numbers_are_read_as_the_file_shows(read, content, options, x):
    result = read(content, **options)
    assert (result.cells["x"], result.kinds["x"]) == (x, "number")


@pytest.mark.parametrize(
    "content", ['x,z\n"7,903",1\n15,2\n', "x;z\n7.903;1\n15;2\n", "x\ta\tb\n7.903\t1.5\t2,5\n15\t1\t2\n"]
)
def test_a_mark_that_nothing_settles_is_refused(refusal, content):
    detail = refusal(content)
    assert "903" in detail
    assert "`decimal`" in detail


@pytest.mark.parametrize("x", [["$5", "€6", "$7"], ["5 kg", "6 kg", "7 kg"], ["5%", "6%", "7"]])
def test_numbers_on_unknown_scales_stay_text(read, x):
    result = read("x,z\n" + "".join(f"{cell},1\n" for cell in x))
    assert (result.cells["x"], list(result.notes)) == (x, ["numbers_with_units"])


def test_evidence_far_down_the_file_counts(read):
    content = "zip;x;n;t\n" + "12345;1.000;1;a\n" * 40_000 + "01234;2,5;oops;é\n"
    result = read(content.encode("cp1252"))
    assert result.kinds == {"zip": "text", "x": "number", "n": "mixed", "t": "text"}
    assert [column[-1] for column in result.cells.values()] == ["01234", 2.5, "oops", "é"]
    assert result.cells["x"][0] == 1000


@pytest.mark.parametrize("first", [2**53, 1234567890123456788, 10**25])
def test_long_identifiers_keep_every_digit(read, first):
    assert read(f"id,x\n{first},1\n{first + 1},2\n,3\n").cells["id"] == [first, first + 1, None]


def test_identifiers_that_excel_rounded_are_pointed_out(read):
    assert read("id,x\n1.23457E+18,1\n1.23458E+18,2\n").notes["rounded_numbers"]["names"] == ["id"]


def test_true_and_false_in_any_case(read):
    result = read("ok,x\nTRUE,1\nfalse,2\nNA,3\n")
    assert (result.cells["ok"], result.kinds["ok"]) == ([True, False, None], "boolean")


@pytest.mark.parametrize(
    ("written", "options", "dates"),
    [
        (["2024-02-01", "NA"], {}, ["2024-02-01", None]),
        (["2024-02-01 13:05", "2024-02-02"], {}, ["2024-02-01T13:05:00", "2024-02-02"]),
        (["2024-02-01T13:05:00+01:00"], {}, ["2024-02-01T12:05:00+00:00"]),
        (["01/02/2024", "31/01/2024"], {}, ["2024-02-01", "2024-01-31"]),
        (["1/2/2024 12:30 AM", "1/31/2024 1:05 PM"], {}, ["2024-01-02T00:30:00", "2024-01-31T13:05:00"]),
        (["01.02.2024"], {"date_order": "dmy"}, ["2024-02-01"]),
        (["01/02/24"], {"date_order": "mdy"}, ["2024-01-02"]),
        (
            ["1 Feb 2024", "02feb2024", "3-Feb-98", "February 4 2024"],
            {},
            ["2024-02-01", "2024-02-02", "1998-02-03", "2024-02-04"],
        ),
    ],
)
def test_dates(read, written, options, dates):
    result = read("day,x\n" + "".join(f"{cell},1\n" for cell in written), **options)
    assert (result.cells["day"], result.kinds["day"]) == (dates, "date")


def test_day_and_month_are_not_guessed(read):
    result = read("day,x\n01/02/2024,1\n03/04/2024,2\n")
    assert result.kinds["day"] == "text"
    assert "`date_order`" in result.notes["ambiguous_dates"]["message"]


def test_another_column_can_settle_day_and_month(read):
    assert read("start,end\n01/02/2024,25/02/2024\n").cells["start"] == ["2024-02-01"]


def test_an_impossible_date_is_named(read):
    assert "2024-02-30" in read("day,x\n2024-02-01,1\n2024-02-30,2\n").notes["not_dates"]["message"]


def test_empty_and_repeated_names(read):
    assert list(read("x,x,,x_2,\n1,2,3,4,\n").cells) == ["x", "x_2_", "column_3", "x_2"]


def test_a_file_without_names(read, refusal):
    content = "1,2.5,Bern\n0,3.5,Chur\n"
    assert "`header_row`" in refusal(content)
    assert read(content, header_row=0).cells["column_2"] == [2.5, 3.5]
    assert read(content, header_row=1).cells["2.5"] == [3.5]
    assert "empty" in refusal(content, "invalid_request", header_row=9)


def test_years_can_be_names(read):
    assert list(read("town,2019,2020\nBern,1,2\n").cells) == ["town", "2019", "2020"]


def test_a_wordy_row_under_an_empty_name_is_not_the_header(read):
    assert read("town,,x\nBern,,1\nChur,,2\nZug,late,unknown\nBiel,,4\n").cells["x"] == [1, 2, "unknown", 4]


def test_short_rows_end_in_missing_values(read):
    result = read("x,area,z\n1,NA,3\n4\n5,EU\n")
    assert result.cells == {"x": [1, 4, 5], "area": ["NA", None, "EU"], "z": [3, None, None]}
    assert "row 2" in result.notes["short_rows"]["message"]


def test_lines_inside_quotes_do_not_decide_the_delimiter(read):
    text = "a;b\nc;d\ne;f\ng;h"
    assert read(f'x,t\n1,"{text}"\n').cells == {"x": [1], "t": [text]}


def test_a_single_column_is_not_split_at_spaces(read):
    assert read("town name\nNew York\nSan Diego\n").cells == {"town name": ["New York", "San Diego"]}


def test_quoted_cells_may_hold_anything(read):
    assert read('x,t\n1,"a, ""b""\nc"\n2,5" disk\n').cells["t"] == ['a, "b"\nc', '5" disk']


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x,z\n1,2\n\n1,234,5\n3,4\n", "Line 4 has 3 cells"),
        ("x,z\n1,2,5\n3,4,5\n", "Line 2 has 3 cells"),
        ('x,t\n1,a\n2,"b\n3,c\n4,d\n', "line 3"),
        ('x,t\n1,"a\n2,b\n3,"c"\n', "line 2"),
        ("", "no rows"),
        ("x,z\n", "no rows"),
        ("x,z", "no rows"),
        ("<html><table>", "web page"),
        ("x,z\n1,2\n".encode("utf-16-le"), "`encoding`"),
        (b"x,t\n1,\x81\x8d\n", "`encoding`"),
        (gzip.compress(PLAIN.encode())[:-12], "cut short"),
        (zipped(a=PLAIN, b=PLAIN), "2 files"),
    ],
)
def test_refusals_name_the_cause(refusal, content, cause):
    assert cause in refusal(content)


def test_another_encoding_and_delimiter(read):
    assert read("x~t\n1~Москва\n".encode("cp1251"), encoding="cp1251", delimiter="~").cells["t"] == ["Москва"]


def test_an_option_with_no_use_is_refused(refusal):
    assert "`sheet`" in refusal(PLAIN, "invalid_request", sheet="Data")


@pytest.mark.parametrize(
    ("pack", "limit"),
    [
        (str.encode, {"max_upload_bytes": 5000}),
        (lambda text: gzip.compress(text.encode()), {"max_upload_bytes": 5000}),
        (lambda text: zipped(table=text), {"max_upload_bytes": 5000}),
        (str.encode, {"max_dataset_cells": 5000}),
        (str.encode, {"max_dataset_columns": 1}),
    ],
)
def test_limits_name_their_setting(refusal, pack, limit):
    detail = refusal(pack("x,z\n" + "1,2\n" * 10_000), "too_large", limits=FileLimits(**limit))
    assert f"FITWIRE_{next(iter(limit)).upper()}" in detail
