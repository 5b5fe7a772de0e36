"""Telling a file's format from its first bytes, since names are often wrong."""

import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

from isal import igzip

from app.datasets.readers.columnar import read_arrow, read_parquet
from app.datasets.readers.delimited import read_delimited
from app.datasets.readers.encoding import recode
from app.datasets.readers.isolated import isolated
from app.datasets.readers.json_files import read_json
from app.datasets.readers.labelled import read_spss, read_stata
from app.datasets.readers.reading import Reading, no_rows
from app.datasets.readers.spreadsheet import read_spreadsheet
from app.schemas.datasets import ReadOptions
from estimators.errors import FitwireError


@dataclass(frozen=True)
class Format:
    title: str
    read: Callable[[Reading], Any]
    options: tuple[str, ...] = ()
    """The options that it has a use for, beside `missing`."""

    def check_options(self, options: ReadOptions) -> None:
        for name in ReadOptions.model_fields:
            if name not in (*self.options, "missing") and getattr(options, name) is not None:
                raise FitwireError("invalid_request", f"`{name}` does not apply to {self.title}. Leave it out.")


_GRID_OPTIONS = ("header_row", "footer_rows", "decimal", "date_order")
DELIMITED = Format("delimited text", read_delimited, (*_GRID_OPTIONS, "delimiter", "encoding"))
JSON = Format("JSON", isolated(read_json, from_size=8_000_000), ("date_order", "encoding"))
_SIGNATURES = {
    rb"PAR1[\x00-\x1f]": Format("a Parquet file", read_parquet),
    rb"ARROW1\x00|\xff\xff\xff\xff": Format("an Arrow file", isolated(read_arrow)),
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": Format("a workbook", isolated(read_spreadsheet), (*_GRID_OPTIONS, "sheet")),
    rb"<stata_dta>|[\x66-\x73][\x00-\x02]\x01": Format("a Stata file", read_stata),
    rb"\$FL[23]@": Format("an SPSS file", read_spss, ("encoding",)),
}
_UNSUPPORTED = {
    rb"%PDF-": "a PDF document",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml)": "a web page or XML",
    rb"RD[AX][23]\n|X\n\x00\x00": "an R data file",
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": "a SAS file",
    rb"SQLite format 3": "an SQLite database",
    rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|\x1f\x8b": "compressed twice, or not by gzip or zip",
    rb"(?s).{257}ustar[\x00 ]": "a tar archive",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
}


def identify(reading: Reading) -> Format:
    start = _start(reading)
    for signature, file_format in _SIGNATURES.items():
        if re.match(signature, start):
            return file_format
    for signature, what in _UNSUPPORTED.items():
        if re.match(signature, start):
            way_out = "Save the table as CSV, Excel, Stata, SPSS, Parquet, Arrow or JSON."
            raise FitwireError("invalid_data", f"The file is {what}, which fitwire does not read. {way_out}")
    if not start:
        raise no_rows()
    recode(reading)
    named_json = re.search(r"\.(json|jsonl|ndjson)(\.gz)?$", reading.name.lower())
    return JSON if named_json or re.match(rb'\s*(\{\s*["}]|\[\s*[][{])', _start(reading)) else DELIMITED


def unpack(reading: Reading) -> None:
    """Replace a gzip file, or a zip archive of one file, by its content. Workbooks, which are archives too, stay."""
    reading.limits.check_bytes(reading.path.stat().st_size, "The file")
    if _start(reading).startswith(b"\x1f\x8b"):
        # Over twice as fast as the standard library.
        with igzip.open(reading.path) as content:
            _expand(content, reading, "gunzipped")
    if _start(reading).startswith(b"PK\x03\x04"):
        members = _members(reading)
        if len(members) == 1:
            reading.name = members[0]
            with zipfile.ZipFile(reading.path) as archive, archive.open(members[0]) as member:
                _expand(member, reading, "unzipped")
            if _start(reading).startswith(b"PK\x03\x04"):
                _members(reading)
        elif not {"[Content_Types].xml", "content.xml"} & set(members):
            raise FitwireError("invalid_data", f"The zip archive holds {len(members)} files. Upload one at a time.")


def _members(reading: Reading) -> list[str]:
    with zipfile.ZipFile(reading.path) as archive:
        reading.limits.check_bytes(sum(member.file_size for member in archive.infolist()), "The expanded file")
        return [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]


def _expand(content: IO[bytes], reading: Reading, name: str) -> None:
    with (reading.scratch / name).open("wb") as copy:
        while block := content.read(2**20):
            reading.limits.check_bytes(copy.tell() + len(block), "The expanded file")
            copy.write(block)
    reading.path = reading.scratch / name


def _start(reading: Reading) -> bytes:
    with reading.path.open("rb") as file:
        return file.read(1024)
