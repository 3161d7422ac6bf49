"""The routes that say how the service is."""

from typing import Any

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from sketchtex_rt.index.errors import ShardError, StorageError
from sketchtex_rt.index.index import Index
from sketchtex_rt.service import answers
from sketchtex_rt.service.admission import RETRY
from sketchtex_rt.service.state import Service
from sketchtex_rt.web.replies import Json

router = APIRouter(tags=["Service"])


@router.get("/v1/status", response_model=answers.Status)
async def status(service: Service) -> Json:
    """The library's size and model, and how far its indexing has come."""
    library = service.library

    def describe(index: Index) -> dict[str, Any]:
        progress, images = library.progress, len(index)
        return {
            "name": (index.folder or index.directory.resolve()).name,
            "images": images,
            "version": index.version,
            "model": index.model.manifest.name,
            "layers": [
                {"name": layer.name, "height": layer.height, "width": layer.width}
                for layer in index.model.manifest.layers
            ],
            "indexing": progress and {"done": progress[0], "total": progress[1]},
            "problem": library.problem,
        }

    return Json(await library.read(describe))


@router.get("/healthz", response_model=answers.Health)
async def health() -> Json:
    """200 while the process answers. It needs no token."""
    return Json({"status": "ok"})


@router.get("/readyz", response_model=answers.Health)
async def readiness(service: Service) -> Json:
    """503 during the folder's first indexing, or if it cannot be searched. It needs no token."""
    if service.library.first_build:
        raise HTTPException(503, "The folder is being indexed.", RETRY)
    try:
        await service.library.read(Index.check)
    except ShardError:
        raise HTTPException(503, "A shard cannot answer; a search says why.", RETRY) from None
    except StorageError:  # Its message has a path, which is only for those with the token.
        raise HTTPException(503, "The index cannot be read; /v1/status says why.", RETRY) from None
    return Json({"status": "ready"})


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(service: Service) -> Response:
    """Requests, their times, batch sizes, the queue and memory, for Prometheus."""
    try:
        service.metrics.images.set(await service.library.read(len))
    except StorageError:  # The other figures matter most just then.
        service.metrics.images.set(float("nan"))
    service.metrics.queue.set(service.queue.taken)
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
