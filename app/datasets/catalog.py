"""One door to every dataset that a request can name."""

from pathlib import Path

from app.datasets.description import describe
from app.datasets.samples import SAMPLES, describe_sample, open_sample
from app.datasets.settings import DatasetSettings, parse_sources
from app.datasets.store import Store, expiry, new_id
from app.schemas.datasets import Dataset, UploadOptions
from estimators.data.table import Data
from estimators.errors import FitwireError, quoted, suggestion


class Catalog:
    """Every method may block. `owner` is a hash of the caller's API key, or None where there are no keys."""

    def __init__(self, settings: DatasetSettings) -> None:
        self.settings = settings
        self._roots = parse_sources(settings.sources)
        self._store = Store(settings.data_dir, settings.max_storage_bytes)

    def open(self, reference: str, owner: str | None) -> Data:
        source, colon, name = reference.partition(":")
        if not colon:
            return self._store.open(reference, owner)
        if source == "sample":
            return open_sample(name)
        if source not in self._roots:
            detail = f"There is no source {quoted(source)}. {suggestion(source, ['sample', *self._roots])}"
            raise FitwireError("not_found", detail)
        from app.datasets.sources import open_source  # Parquet support loads only where it is used.

        return open_source(source, self._roots[source], name, self.settings)

    def describe(self, reference: str, owner: str | None) -> Dataset:
        if reference.startswith("sample:"):
            return describe_sample(reference.removeprefix("sample:"))
        return self._store.describe(reference, owner)

    def visible_to(self, owner: str | None) -> list[Dataset]:
        """Without keys an id is all that guards an upload, so none is listed."""
        return [*map(describe_sample, SAMPLES), *([] if owner is None else self._store.owned_by(owner))]

    def add(self, file: Path, name: str, options: UploadOptions, owner: str | None) -> Dataset:
        """Store the table in `file`. The file is deleted once it is read, which makes room."""
        from app.datasets.readers import read_file

        self._store.require_room(1)
        table, notes = read_file(file, options, self.settings, name or "upload")
        file.unlink()
        description = describe(table, "", name[:200], notes)
        # The clock starts only now, so that reading a large file does not use up its time.
        description.id = new_id(options.ttl)
        description.expires_at = expiry(description.id)
        self._store.add(table, description, owner)
        return description

    def delete(self, reference: str, owner: str | None) -> None:
        if reference.startswith("sample:"):
            describe_sample(reference.removeprefix("sample:"))
            raise FitwireError("invalid_request", "A sample cannot be deleted. Give the `id` of an upload.")
        self._store.delete(reference, owner)
