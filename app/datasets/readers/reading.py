"""What every reader is given, and how it reports."""

import errno
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from app.datasets.settings import FileLimits
from app.schemas.datasets import ReadOptions
from estimators.errors import FitwireError, listed, quoted
from estimators.replies import Note

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

LONGEST_NAME = 1000
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EMFILE)


@dataclass
class Reading:
    path: Path
    """The file, or its unpacked or recoded copy."""
    name: str
    options: ReadOptions
    limits: FileLimits
    scratch: Path
    """A folder for temporary files."""
    findings: dict[tuple[str, str], list[str]] = field(default_factory=dict)

    def note(self, code: str, message: str, *columns: str) -> None:
        """Equal notes become one, which lists their columns."""
        self.findings.setdefault((code, message), []).extend(columns)

    def notes(self) -> list[Note]:
        return [
            Note(code=code, message=f"{listed(sorted(names))}: {message}" if names else message, names=sorted(names))
            for (code, message), names in sorted(self.findings.items())
        ]

    def column_names(self, header: Iterable[str]) -> list[str]:
        """A distinct, non-empty name for each column."""
        given = [unicodedata.normalize("NFC", " ".join(name.split()))[:LONGEST_NAME] for name in header]
        self.limits.check_shape(0, len(given))
        taken, repeats = set(given), dict[str, int]()
        names = []
        for position, original in enumerate(given, 1):
            repeats[original] = repeats.get(original, 0) + 1
            name = original
            if not original or repeats[original] > 1:
                name = f"{original}_{repeats[original]}" if original else f"column_{position}"
                while name in taken:
                    name += "_"
                taken.add(name)
                self.note("column_renamed", "named so because the header is empty or repeats an earlier one.", name)
            names.append(name)
        return names


def no_rows() -> FitwireError:
    return FitwireError("invalid_data", "The file holds no rows of data. Check that it was saved or exported in full.")


@contextmanager
def refusing_damage(reading: Reading, title: str) -> Iterator[None]:
    """Parsing libraries raise all kinds of errors on a damaged file. Each becomes a refusal."""
    try:
        yield
    except FitwireError:
        raise
    except UnicodeError as error:
        detail = "The file's text is not valid in the encoding it was read with. Give the upload field `encoding`"
        raise FitwireError("invalid_data", f"{detail}, or save the file as UTF-8.") from error
    except MemoryError as error:
        raise FitwireError("too_large", "The file does not fit in memory. Send fewer rows or columns.") from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _DISK_FAULTS:
            raise
        cause = quoted(str(error).replace(str(reading.path), reading.name))
        detail = f"The file cannot be read as {title} ({cause}). It may be damaged or cut short; save it again."
        raise FitwireError("invalid_data", detail) from error


def in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item], *, worthwhile: bool) -> list[_Result]:
    """Arrow's kernels release the interpreter lock, so columns can be worked on side by side."""
    if not worthwhile:  # On short columns, threads would only queue for the lock.
        return list(map(work, items))
    with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as pool:
        return list(pool.map(work, items))
