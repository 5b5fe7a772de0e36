"""Runs `fitwire fit`."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from app import machine, reports
from app.command import options
from app.datasets.settings import FileLimits
from app.progress import Progress, progress_bar
from app.reports.document import Reply, printable
from app.schemas.datasets import ReadOptions
from estimators.control import Control, Limits, controlled
from estimators.data.table import Table, from_arrow_table
from estimators.errors import FitwireError, quoted

INTERRUPTED = 130


def run(flags: Namespace) -> int:
    try:
        _fit(flags)
    except FitwireError as error:
        _say(f"{error.code}: {error.detail}")
    except BrokenPipeError:  # The reader, such as `head`, has had enough. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _say(str(error))
    except MemoryError:
        _say("too_large: The work does not fit in memory. Use fewer rows or terms.")
    except KeyboardInterrupt:
        return INTERRUPTED
    else:
        return 0
    return 1


def _fit(flags: Namespace) -> None:
    models, asked, reading = options.models(flags), options.fit_options(flags), options.read_options(flags)
    endpoint = "fit" if len(models) == 1 else "compare"
    format = _format(flags, endpoint)
    with progress_bar(flags.progress) as progress, controlled(_control(progress)):
        data = _read(flags.file, reading)
        from estimators import operations  # SciPy is slow to import, so mistakes are reported before it is.

        reply: Reply = (
            operations.fit(data, models[0], asked) if endpoint == "fit" else operations.compare(data, models, asked)
        )
    content = reports.write(endpoint, reply, format)
    if flags.output:
        Path(flags.output).write_bytes(content)
    if not flags.output or format in reports.PLOTS:
        # A plot has no room for the notes, so the table is shown beside it.
        sys.stdout.buffer.write(reports.write(endpoint, reply, "text") if flags.output else content)
        sys.stdout.buffer.flush()


def _format(flags: Namespace, endpoint: str) -> str:
    format: str = flags.format or (reports.format_of(flags.output) if flags.output else "text")
    reports.check_format(endpoint, format)
    if not flags.output:
        if format == "png" and sys.stdout.isatty():
            raise FitwireError("invalid_request", "A terminal cannot show a PNG. Add --output plot.png.")
    elif not (output := Path(flags.output)).parent.is_dir():
        raise FitwireError("not_found", f"There is no folder {quoted(str(output.parent))} for --output.")
    elif output.exists() and Path(flags.file).exists() and output.samefile(flags.file):
        raise FitwireError("invalid_request", "--output is the data file, which it would overwrite. Name another.")
    return format


def _control(progress: Progress) -> Control:
    limits = Limits.model_validate({"max_memory": machine.memory()} | _from_environment(Limits))
    return Control(limits, machine.cores(), progress=progress)


def _from_environment(limits: type[Limits | FileLimits]) -> dict[str, int]:
    """The refusal at a limit names its setting, so the setting works here as it does for a server."""
    given = {name: os.environ.get(f"FITWIRE_{name.upper()}") for name in limits.model_fields}
    for name, text in given.items():
        if text and not (text.isdecimal() and int(text)):
            raise FitwireError("invalid_request", f"FITWIRE_{name.upper()} must be a whole number above 0.")
    return {name: int(text) for name, text in given.items() if text}


def _read(file: str, reading: ReadOptions) -> Table:
    if file.startswith("sample:"):
        from app.datasets.samples import open_sample

        if reading.model_fields_set:
            raise FitwireError("invalid_request", "A sample needs no options for reading a file. Leave them out.")
        return open_sample(file.removeprefix("sample:"))
    from app.datasets.readers import read_file

    table, notes = read_file(file, reading, FileLimits.model_validate(_from_environment(FileLimits)))
    for note in notes:
        _say(f"note: {note['message']}")
    return from_arrow_table(table)


def _say(message: str) -> None:
    print(f"fitwire: {printable(message)}", file=sys.stderr)
