"""Puts the service together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from anyio import to_thread
from fastapi import FastAPI, Request
from starlette.middleware import Middleware
from starlette.responses import FileResponse, Response

from sketchtex_rt.index.errors import StorageError
from sketchtex_rt.index.index import Index
from sketchtex_rt.query import Strokes
from sketchtex_rt.service import health, images, pictures, searches
from sketchtex_rt.service.admission import Admission, Queue
from sketchtex_rt.service.batching import Batcher
from sketchtex_rt.service.bodies import body_schemas
from sketchtex_rt.service.library import Library
from sketchtex_rt.service.limits import DEFAULT_QUEUE, MAX_BODY
from sketchtex_rt.service.metrics import Counting, Metrics
from sketchtex_rt.service.state import State
from sketchtex_rt.service.workers import Workers
from sketchtex_rt.web.app import REVALIDATE, new_app
from sketchtex_rt.web.replies import Problem, refusal
from sketchtex_rt.web.thumbnails import Thumbnails

_PAGE = Path(__file__).with_name("page")
_BUSY: dict[int | str, dict[str, Any]] = {
    503: {"model": Problem, "description": "The queue is full, or the index cannot be used."}
}


def _warm_up(index: Index) -> None:
    """Loads the encoder as it runs alone and in a batch, so that no request waits for that."""
    line = Strokes([[[0, 0], [1, 1]]])
    index.search(line, 1)
    index.search_batch([line] * 8, 1)


def service_app(
    index: Index,
    *,
    token: str | None = None,
    watch: bool = False,
    read_only: bool = False,
    queue: int = DEFAULT_QUEUE,
) -> FastAPI:
    """An ASGI app. With `watch`, it indexes the index's folder and keeps up with it."""
    metrics, places = Metrics(), Queue(queue)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        library, workers = Library(index, watch), Workers()
        batcher = Batcher(metrics.batches.observe)
        app.state.service = State(
            library, places, batcher, workers, Thumbnails(), metrics, read_only
        )
        library.start()
        try:
            yield
        finally:
            for finish in (library.stop, workers.close, batcher.close):
                await to_thread.run_sync(finish)

    _warm_up(index)
    app = new_app(
        "sketchtex",
        _PAGE,
        token,
        MAX_BODY,
        version=version("sketchtex"),
        summary="Search a library of images with a sketch, a photo or pen strokes.",
        lifespan=lifespan,
        middleware=[Middleware(Admission, places)],
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(Counting, metrics)
    for routes in (searches, images, pictures, health):
        app.include_router(routes.router, responses=_BUSY)

    @app.exception_handler(StorageError)
    async def unusable(_: Request, error: StorageError) -> Response:
        return refusal(503, str(error), {"Retry-After": "5"})

    @app.get("/docs", include_in_schema=False)
    async def reference() -> Response:
        return FileResponse(_PAGE / "docs.html", headers=REVALIDATE)

    def described() -> dict[str, Any]:
        description = FastAPI.openapi(app)
        description["components"]["schemas"] |= body_schemas()
        if token:
            bearer = {"type": "http", "scheme": "bearer"}
            description["components"]["securitySchemes"] = {"token": bearer}
            description["security"] = [{"token": []}]
        return description

    app.openapi = described  # type: ignore[method-assign]
    return app
