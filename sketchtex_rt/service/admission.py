"""The bound on work that has been accepted and not yet answered."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sketchtex_rt.service.limits import UPLOAD_SECONDS
from sketchtex_rt.web.replies import refusal

RETRY = {"Retry-After": "1"}
_FULL = "The queue is full; try again in a second."
_BYTES_PER_PLACE = 4 * 2**20


class Queue:
    """A request takes a place, and one more for each further query and each 4 MiB of its body.

    Only the event loop touches it.
    """

    def __init__(self, places: int) -> None:
        self.places, self.taken = places, 0

    def has_room(self, places: int, held: int = 0) -> bool:
        """A request that is larger than the whole queue may run when it is alone."""
        return places == 0 or self.taken == held or self.taken + places <= self.places

    @contextmanager
    def holding(self, places: int, held: int = 0) -> Iterator[None]:
        if not self.has_room(places, held):
            raise HTTPException(503, _FULL, RETRY)
        self.taken += places
        try:
            yield
        finally:
            self.taken -= places


class Admission:
    """Refuses before the body is read, so that a refusal costs next to nothing."""

    def __init__(self, app: ASGIApp, queue: Queue) -> None:
        self.app, self.queue = app, queue

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] in ("GET", "HEAD"):
            return await self.app(scope, receive, send)
        announced = int(Headers(scope=scope).get("content-length", 0))
        scope["places"] = 1 + announced // _BYTES_PER_PLACE
        if not self.queue.has_room(scope["places"]):
            return await refusal(503, _FULL, RETRY)(scope, receive, send)
        deadline, received = asyncio.get_running_loop().time() + UPLOAD_SECONDS, 0

        async def receive_within_bounds() -> Message:
            nonlocal received
            try:  # A client that has stalled must not keep its place for good.
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"The upload took over {UPLOAD_SECONDS} s.") from None
            received += len(message.get("body", b""))
            if (more := 1 + received // _BYTES_PER_PLACE - scope["places"]) > 0:  # It is chunked.
                held.enter_context(self.queue.holding(more, scope["places"]))
                scope["places"] += more
            return message

        with ExitStack() as held:
            held.enter_context(self.queue.holding(scope["places"]))
            await self.app(scope, receive_within_bounds, send)
        return None
