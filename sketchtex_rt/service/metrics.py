"""Prometheus metrics."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SECONDS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10)
_METHODS = ("GET", "HEAD", "POST", "DELETE")


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "sketchtex_requests", "Replies sent", ("method", "route", "status"), registry=registry
        )
        self.seconds = Histogram(
            "sketchtex_request_seconds",
            "From a request's headers to its reply's",
            ("method", "route"),
            buckets=_SECONDS,
            registry=registry,
        )
        self.batches = Histogram(
            "sketchtex_batch_queries",
            "Queries searched together",
            buckets=(1, 2, 4, 8, 16, 32, 64),
            registry=registry,
        )
        self.queue = Gauge("sketchtex_queue_taken", "Places in use", registry=registry)
        self.images = Gauge("sketchtex_images", "Images in the index", registry=registry)


class Counting:
    """Labels come from the routes and not from the request, so their number is bounded."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        def count(status: int) -> None:
            method = scope["method"] if scope["method"] in _METHODS else "other"
            route = getattr(scope.get("route"), "path", "other")
            self.metrics.requests.labels(method, route, status).inc()
            self.metrics.seconds.labels(method, route).observe(time.perf_counter() - started)

        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                count(message["status"])
            await send(message)

        try:
            await self.app(scope, receive, send_and_count)
        except Exception:
            if scope["type"] == "http":
                count(500)
            raise
