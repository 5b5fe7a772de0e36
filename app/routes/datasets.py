"""Uploading, listing, describing and deleting datasets."""

import asyncio
from contextlib import AsyncExitStack
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.concurrency import contextmanager_in_threadpool, run_in_threadpool

from app.auth import Owner
from app.datasets.catalog import Catalog
from app.datasets.locations import storage_faults
from app.datasets.scratch import scratch_folder
from app.datasets.upload_form import FORM_SCHEMA, receive_upload
from app.schemas.datasets import Dataset, DatasetList

router = APIRouter(prefix="/v1/datasets", tags=["Datasets"])


async def _catalog(request: Request) -> Any:
    return request.app.state.catalog


Datasets = Annotated[Catalog, Depends(_catalog)]
Identifier = Annotated[str, Path(alias="id", description="An upload's id, or a sample's.", examples=["sample:keane"])]


@router.post(
    "",
    status_code=201,
    operation_id="uploadDataset",
    summary="Upload a file",
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": FORM_SCHEMA}}}},
)
async def upload_dataset(request: Request, response: Response, catalog: Datasets, owner: Owner) -> Dataset:
    """Store a file, and use the `id` of the reply as `data` in other requests.

    Only `file` is needed. Check `columns` and `notes` to see how it was read.
    """
    async with AsyncExitStack() as after:
        after.callback(request.app.state.workload.tidier.job_ended)
        after.enter_context(storage_faults("The temporary folder"))
        file = await after.enter_async_context(contextmanager_in_threadpool(scratch_folder())) / "upload"
        name, options = await receive_upload(request, catalog.settings, file)
        # The server notices a closed connection only while something waits to read from it.
        listening = asyncio.ensure_future(request.receive())
        after.callback(listening.cancel)
        dataset = await run_in_threadpool(catalog.add, file, name, options, owner)
        caller_left = listening.done() and listening.result()["type"] == "http.disconnect"
    if caller_left:  # Nobody will learn the id, so nobody could ever delete it.
        await run_in_threadpool(catalog.delete, dataset.id, owner)
    response.headers["Location"] = f"{request.url.path}/{dataset.id}"
    return dataset


@router.get("", operation_id="listDatasets", summary="List datasets")
def list_datasets(catalog: Datasets, owner: Owner) -> DatasetList:
    """The samples and, with an API key, that key's uploads."""
    return DatasetList(datasets=[*catalog.visible_to(owner)])


@router.get("/{id}", operation_id="getDataset", summary="Describe a dataset")
def get_dataset(identifier: Identifier, catalog: Datasets, owner: Owner) -> Dataset:
    """The columns and first rows of an upload or a sample."""
    return catalog.describe(identifier, owner)


@router.delete("/{id}", status_code=204, operation_id="deleteDataset", summary="Delete an upload")
def delete_dataset(identifier: Identifier, catalog: Datasets, owner: Owner) -> None:
    """Remove an upload for good."""
    catalog.delete(identifier, owner)
