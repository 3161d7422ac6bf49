"""What the routes share."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from sketchtex_rt.hits import Item
from sketchtex_rt.index.index import Index
from sketchtex_rt.service.admission import Queue
from sketchtex_rt.service.batching import Batcher
from sketchtex_rt.service.library import Library
from sketchtex_rt.service.metrics import Metrics
from sketchtex_rt.service.workers import Workers
from sketchtex_rt.web.thumbnails import Thumbnails


@dataclass(frozen=True)
class State:
    library: Library
    queue: Queue
    batcher: Batcher
    workers: Workers
    thumbnails: Thumbnails
    metrics: Metrics
    read_only: bool


async def _state_of(request: Request) -> State:
    return request.app.state.service


Service = Annotated[State, Depends(_state_of)]


def stored(index: Index, name: int | str) -> Item:
    """By its id, or by its key."""
    item = index.item(name) if isinstance(name, int) else index.get(name)
    if item is None:
        raise HTTPException(
            404, f"No image has the {'id' if isinstance(name, int) else 'key'} {name!r}."
        )
    return item
