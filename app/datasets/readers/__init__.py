"""Files as people save them, read into tables that are ready to store or fit."""

from pathlib import Path
from typing import Any

from app.datasets.readers.formats import identify, unpack
from app.datasets.readers.reading import Reading, refusing_damage
from app.datasets.readers.storable import storable
from app.datasets.scratch import scratch_folder
from app.datasets.settings import FileLimits
from app.schemas.datasets import ReadOptions
from estimators.errors import FitwireError, quoted
from estimators.replies import Note

__all__ = ["ReadOptions", "read_file"]


def read_file(
    path: str | Path, options: ReadOptions | None = None, limits: FileLimits | None = None, name: str | None = None
) -> tuple[Any, list[Note]]:
    """The file as a `pyarrow.Table`, with notes on how it was read. `name` is its original name, if not in `path`."""
    path = Path(path)
    if not path.is_file():
        raise FitwireError("not_found", f"There is no file {quoted(str(path))}.")
    with scratch_folder() as scratch:
        reading = Reading(path, name or path.name, options or ReadOptions(), limits or FileLimits(), scratch)
        with refusing_damage(reading, "a compressed file"):
            unpack(reading)
            file_format = identify(reading)
        file_format.check_options(reading.options)
        with refusing_damage(reading, file_format.title):
            table = storable(file_format.read(reading), reading)
    return table, reading.notes()
