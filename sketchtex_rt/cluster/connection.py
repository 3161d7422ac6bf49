"""Joining a Ray cluster, or starting one that nothing outside this machine sees or hears from."""

import logging
import os
import secrets
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import ray
from ray._private import ray_constants
from ray._private.node import Node
from ray.exceptions import RayError

from sketchtex_rt._core import SketchtexError

LOCAL = "local"
_CONNECT_SECONDS = 10
# With a count of TPUs, Ray does not ask Google's metadata server about them.
PRIVATE_NODE: dict[str, Any] = {"include_dashboard": False, "resources": {"TPU": 0}}


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    """Unlike `patch.dict`, it keeps what the program does to other variables meanwhile."""
    former = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            os.environ.pop(name, None)
        os.environ.update(former)


@contextmanager
def private_ray() -> Iterator[None]:
    """Nodes that start within this listen on loopback, and contact no other host."""
    settings = {
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, on any system. Otherwise a node takes the address that leads to 8.8.8.8.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    with (
        _environment(settings),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # This server probes three clouds' metadata addresses, even with no dashboard and no
        # statistics, and no setting stops it. Nothing here needs it.
        patch.object(Node, "start_api_server"),
    ):
        yield


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A program that has already called `ray.init` keeps its own connection."""
    if "://" in address or not address:
        raise SketchtexError(
            f"'{address}' is not a Ray address that can be used; give local, auto or the head's "
            "HOST:PORT, and run on one of the cluster's nodes."
        )
    if ray.is_initialized():
        yield
        return
    # Ray would try an address that does not answer for many minutes.
    own = {"RAY_gcs_server_port_wait_time_s": "1"}
    if address == LOCAL:  # Other users of this machine can reach loopback too.
        own = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        own["RAY_worker_niceness"] = "0"  # At Ray's 15, any other busy program starves them.
    with private_ray(), _environment(own):
        try:
            _join(address)
            yield
        finally:
            ray.shutdown()


def _join(address: str) -> None:
    on_termination = signal.getsignal(signal.SIGTERM)
    try:
        if address not in (LOCAL, "auto"):  # Ray takes most of a minute to find nobody there.
            host, _, port = address.rpartition(":")
            if not host or not port.isdecimal():
                raise ValueError("an address is HOST:PORT")
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        options = PRIVATE_NODE if address == LOCAL else {}
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except (OSError, OverflowError, RuntimeError, ValueError, RayError) as error:
        raise SketchtexError(
            f"Cannot use Ray at {address}: {cause_of(error)}. Run this on one of the nodes of a "
            "running cluster, or pass --ray local."
        ) from error
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_termination)  # Ray's would skip the last commit.


def cause_of(error: BaseException) -> str:
    """In one line. Ray wraps a worker's error in others, and adds tracebacks."""
    while isinstance(error, RayError) and (
        inner := getattr(error, "cause", None) or error.__cause__
    ):
        error = inner
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")


def count_of(resource: str) -> int:
    return int(ray.cluster_resources().get(resource, 0))
