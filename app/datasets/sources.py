"""Finding the Parquet files of a table under a read-only root, and nothing outside it."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.fs import FileSelector, FileType

from app.datasets.locations import Location, locate
from app.datasets.parquet_parts import ParquetPart, Piece, reading
from app.datasets.settings import DatasetSettings
from estimators.data.column import from_cells
from estimators.data.table import Data, Source, Table
from estimators.errors import FitwireError, quoted, suggestion

PART_ROWS = 500_000
"""Small row groups are merged into parts of up to this many rows."""
LARGEST_PIECE = 2**21
"""Longer row groups are split. Each piece must decode the rows before it, so pieces are kept large."""

_TABLE_NAME = re.compile(r"\w[\w .=-]{0,200}(?:/\w[\w .=-]{0,200}){0,9}")
_LOGS = ("_delta_log", ".hoodie")
_SUFFIXES = (".parquet", ".parq", ".pq")
_NO_PARTITION_VALUE = "__HIVE_DEFAULT_PARTITION__"


def open_source(source: str, folder_or_url: str, name: str, settings: DatasetSettings) -> Data:
    reference = f"{source}:{name}"
    with reading(reference):
        location = locate(folder_or_url)
        paths = _table_files(location, source, name)

        def footer(path: str) -> tuple[Any, list[int]]:
            with pq.ParquetFile(path, filesystem=location.filesystem) as file:
                return file.schema_arrow, [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)]

        with ThreadPoolExecutor(8) as pool:
            schemas, row_counts = zip(*pool.map(footer, paths), strict=True)
        schema = pa.unify_schemas(schemas, promote_options="permissive").remove_metadata()
    folders = [_partition_values(path.removeprefix(location.root)) for path in paths]
    keys = [key for key in dict.fromkeys(key for values in folders for key in values) if key not in schema.names]
    # Read over all files at once, a partition column has the same type in every part.
    partitions = {key: from_cells(key, [values.get(key) for values in folders]) for key in keys}
    pieces = [
        Piece(path, file, group, start, min(start + LARGEST_PIECE, rows))
        for file, (path, counts) in enumerate(zip(paths, row_counts, strict=True))
        for group, rows in enumerate(counts)
        for start in range(0, rows, LARGEST_PIECE)
    ]
    whole = ParquetPart(reference, folder_or_url, schema, partitions, pieces)
    names = [*schema.names, *keys]
    if whole.rows <= settings.source_memory_rows:
        return Table(names, whole.rows, lambda column: whole.load([column]).column(column))
    parts = [replace(whole, pieces=run, whole=whole, token=uuid4()) for run in _merged(pieces)]
    return Source(names, parts, settings.dask_scheduler or None)


def _merged(pieces: list[Piece]) -> Iterator[list[Piece]]:
    run: list[Piece] = []
    rows = 0
    for piece in pieces:
        if run and rows + piece.rows > PART_ROWS:
            yield run
            run, rows = [], 0
        run.append(piece)
        rows += piece.rows
    yield run


def _partition_values(path: str) -> dict[str, str | None]:
    pairs = (map(unquote, folder.split("=", 1)) for folder in path.split("/")[:-1] if "=" in folder)
    return {key: None if value == _NO_PARTITION_VALUE else value for key, value in pairs}


def _table_files(location: Location, source: str, name: str) -> list[str]:
    if _TABLE_NAME.fullmatch(name) and len(name.encode()) < 240:
        for suffix in ("", *_SUFFIXES):
            entry = location.filesystem.get_file_info(f"{location.root}/{name}{suffix}")
            if _is_inside(location, entry.path) and (paths := sorted(_walk(location, entry, set()))):
                for folder in PurePosixPath(name).parents:
                    above = str(PurePosixPath(location.root, folder))
                    _refuse_table_formats(location.filesystem.get_file_info([f"{above}/{log}" for log in _LOGS]))
                    metadata = FileSelector(f"{above}/metadata")
                    if location.filesystem.get_file_info(metadata.base_dir).type == FileType.Directory:
                        _refuse_table_formats(location.filesystem.get_file_info(metadata))
                return paths
    entries = location.filesystem.get_file_info(FileSelector(location.root))
    tables = sorted(
        entry.base_name.removesuffix(".parquet")
        for entry in entries
        if _TABLE_NAME.fullmatch(entry.base_name)
        and (entry.type == FileType.Directory or entry.base_name.endswith(_SUFFIXES))
        and _is_inside(location, entry.path)
    )
    detail = f"Source {quoted(source)} has no Parquet table {quoted(name)}."
    raise FitwireError("not_found", f"{detail} {suggestion(name, (table for table in tables if table != name))}")


def _walk(location: Location, entry: Any, seen: set[str]) -> Iterator[str]:
    """The data files at or under `entry`. Hive and Trino write theirs with no suffix."""
    is_data = entry.is_file and entry.size and (entry.base_name.endswith(_SUFFIXES) or (seen and not entry.extension))
    if not is_data and entry.type != FileType.Directory:
        return
    if not _is_inside(location, entry.path):
        # Leaving the linked rows out would give a wrong answer without a word.
        raise FitwireError("not_found", "The table holds a link that leads out of its source. Replace it by a copy.")
    real_path = os.path.realpath(entry.path) if location.is_local else entry.path
    if real_path in seen:
        return
    seen.add(real_path)
    if is_data:
        yield entry.path
        return
    children = location.filesystem.get_file_info(FileSelector(entry.path))
    _refuse_table_formats(children)
    for child in children:
        if not child.base_name.startswith((".", "_")):
            yield from _walk(location, child, seen)


def _refuse_table_formats(entries: list[Any]) -> None:
    for entry in entries:
        if entry.type != FileType.NotFound and (entry.base_name in _LOGS or entry.base_name.endswith(".metadata.json")):
            detail = "This is a Delta, Hudi or Iceberg table, whose files include deleted rows. Export it as Parquet."
            raise FitwireError("invalid_data", detail)


def _is_inside(location: Location, path: str) -> bool:
    return not location.is_local or Path(os.path.realpath(path)).is_relative_to(location.root)
