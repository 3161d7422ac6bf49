"""Servers in processes of their own, and a client light enough to share their CPUs."""

import http.client
import itertools
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx


class Call(NamedTuple):
    method: str
    path: str
    body: bytes = b""
    content_type: str = "application/json"


class Reply(NamedTuple):
    status: int
    body: bytes
    retry_after: str | None


def upload(path: str, field: str, content: bytes, **fields: str) -> Call:
    form = httpx.Request("POST", path, files={field: ("image", content)}, data=fields)
    return Call("POST", path, form.read(), form.headers["content-type"])


def connect(port: int) -> http.client.HTTPConnection:
    return http.client.HTTPConnection("127.0.0.1", port, timeout=60)


def send(connection: http.client.HTTPConnection, call: Call) -> Reply:
    connection.request(call.method, call.path, call.body, {"Content-Type": call.content_type})
    reply = connection.getresponse()
    return Reply(reply.status, reply.read(), reply.getheader("retry-after"))


def send_once(port: int, call: Call) -> Reply:
    with closing(connect(port)) as connection:
        return send(connection, call)


def send_for_hits(connection: http.client.HTTPConnection, call: Call) -> None:
    if (reply := send(connection, call)).status != 200:
        raise RuntimeError(f"A search failed: {reply}")


@contextmanager
def server(module: str, *arguments: str | Path) -> Iterator[int]:
    """Runs `python -m module ... --port N`, and yields N once it is healthy."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", module, *arguments, "--port", str(port)]
    with subprocess.Popen(command) as process:
        try:
            while True:
                with suppress(ConnectionError):
                    if send_once(port, Call("GET", "/healthz")).status == 200:
                        break
                if process.poll() is not None:
                    raise RuntimeError(f"{module} did not start.")
                time.sleep(0.1)
            yield port
        finally:
            process.terminate()


def per_second(port: int, calls: Sequence[Call], clients: int, seconds: float) -> float:
    """Each client sends its next call as soon as it has its reply; all replies are awaited."""
    numbers, started = itertools.count(), time.perf_counter()

    def client(_: int) -> None:
        with closing(connect(port)) as connection:
            while time.perf_counter() < started + seconds:
                send_for_hits(connection, calls[next(numbers) % len(calls)])

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    return next(numbers) / (time.perf_counter() - started)
