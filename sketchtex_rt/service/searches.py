"""The routes that search."""

import asyncio
from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, HTTPException, Request

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.explanation import cosine_maps, query_angles
from sketchtex_rt.hits import Hit, Hits, Item
from sketchtex_rt.index.errors import StorageError
from sketchtex_rt.index.index import Index
from sketchtex_rt.query import ANGLES, Kind, Like, Prepared, Source, Strokes
from sketchtex_rt.searching import SearchOptions
from sketchtex_rt.service import answers
from sketchtex_rt.service.asking import (
    Batch,
    BatchForm,
    Box,
    Explain,
    Options,
    Part,
    Search,
    SearchForm,
    Upload,
)
from sketchtex_rt.service.batching import Job
from sketchtex_rt.service.bodies import part_of, read, taking
from sketchtex_rt.service.limits import MAX_BATCH_PARTS
from sketchtex_rt.service.state import Service, State, stored
from sketchtex_rt.web.replies import Json

router = APIRouter(tags=["Search"])
_KEYWORDS = set(Options.model_fields)


def _region(item: Item, box: Box | None) -> Item:
    return item if box is None else Hit(**vars(item), score=0, layers=(), box=box, angle=0)


def _like(index: Index, part: Part, kind: Kind) -> Like:
    source: Source
    if part.strokes is not None:
        source = Strokes(part.strokes)
    elif part.image is not None:
        source = part.image.content
    else:
        source = _region(stored(index, part.key or part.id or 0), part.box)
    return Like(source, part.weight, part.kind or kind)


def _uploads(queries: Sequence[Sequence[Part]]) -> list[Upload]:
    return [part.image for parts in queries for part in parts if part.image]


async def _search(
    service: State, queries: Sequence[Sequence[Part]], asked: Options, offset: int = 0
) -> list[dict[str, Any]]:
    keywords: dict[str, Any] = asked.model_dump(include=_KEYWORDS) | {"k": offset + asked.k}
    options = SearchOptions(**keywords)

    def prepare(index: Index, number: int) -> Prepared:
        try:
            likes = [_like(index, part, asked.kind) for part in queries[number]]
            return index.prepare(likes, options)
        except SketchtexError as error:
            if len(queries) == 1 or isinstance(error, StorageError):
                raise
            raise SketchtexError(f"Query {number + 1}: {error}") from error

    async def search_in(index: Index) -> Sequence[Hits]:
        def submit() -> Job:
            job = Job(index, [prepare(index, number) for number in range(len(queries))], keywords)
            service.batcher.submit(job)
            return job

        job = await service.workers.run(submit, _uploads(queries))
        return await asyncio.wrap_future(job.outcome)

    await service.library.wait_for_first_images()
    results = await service.library.attempt(search_in)
    return [
        {"kind": hits.kind, "hits": [hit.as_json() for hit in hits[offset:]]} for hits in results
    ]


@router.post("/v1/search", response_model=answers.Result, openapi_extra=taking(Search, SearchForm))
async def search(request: Request, service: Service) -> Json:
    """The best hits for an image, for strokes, for a stored image, or for a blend of those."""
    asked = await read(request, Search, SearchForm)
    name = asked.query.name if isinstance(asked, SearchForm) else None
    parts = [part_of(asked.query)] if isinstance(asked, SearchForm) else asked.query
    [result] = await _search(service, [parts], asked, asked.offset)
    return Json({"query": name, **result})


@router.post(
    "/v1/search/batch", response_model=answers.Results, openapi_extra=taking(Batch, BatchForm)
)
async def search_batch(request: Request, service: Service) -> Json:
    """A result for each query, in order. If one query is at fault, the refusal names it."""
    asked = await read(request, Batch, BatchForm)
    queries = asked.queries if isinstance(asked, Batch) else [[part_of(f)] for f in asked.query]
    names = [None] * len(queries) if isinstance(asked, Batch) else [f.name for f in asked.query]
    if sum(map(len, queries)) > MAX_BATCH_PARTS:
        raise HTTPException(413, f"A batch may have at most {MAX_BATCH_PARTS} parts in all.")
    with service.queue.holding(len(queries) - 1, request.scope["places"]):
        results = await _search(service, queries, asked)
    pairs = zip(names, results, strict=True)
    return Json({"results": [{"query": name, **result} for name, result in pairs]})


@router.post("/v1/explain", response_model=answers.Explanation, openapi_extra=taking(Explain))
async def explain(request: Request, service: Service) -> Json:
    """Where a hit agrees with a query: the cosine at each position of each layer."""
    asked: Explain = await read(request, Explain)

    def maps(index: Index) -> list[dict[str, Any]]:
        hit = _region(stored(index, asked.id), asked.box)
        query = [_like(index, part, asked.kind) for part in asked.query]
        angles = query_angles(index, query, asked.kind, asked.any_angle or asked.angle != 0)
        vector = angles[round(asked.angle * ANGLES / 360) % len(angles)]
        found = cosine_maps(index, vector, hit)
        return [
            {"name": layer.name, "cosines": cosines.astype(float).round(4).tolist()}
            for layer, cosines in zip(index.model.manifest.layers, found, strict=True)
        ]

    workers, uploads = service.workers, _uploads([asked.query])
    layers = await service.library.attempt(
        lambda index: workers.run(lambda: maps(index), uploads, workers.slow)
    )
    return Json({"layers": layers})
