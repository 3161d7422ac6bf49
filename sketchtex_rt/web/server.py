"""Listens, and runs an app until it is told to stop."""

import logging
import secrets
import socket
from dataclasses import dataclass
from urllib.parse import urlencode

import uvicorn
from starlette.types import ASGIApp

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.web.guard import check_token, is_loopback

# How long a client that has stopped reading or sending may hold up a shutdown.
_GRACE_SECONDS = 60


@dataclass(frozen=True)
class Listener:
    socket: socket.socket
    url: str  # what to open in a browser, with the token


def listen(host: str, port: int, token: str | None) -> Listener:
    """Takes the port at once, so that a mistake shows before slow work. Port 0 is any free one."""
    if token is not None:
        check_token(token)
    elif not is_loopback(host):
        raise SketchtexError(
            f"Other machines could reach {host or 'that address'}, so it needs a token; "
            f"add --token={secrets.token_urlsafe(18)}"
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        bound = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        reason = str(error).rpartition("] ")[2].partition(" (")[0].rstrip(".")
        raise SketchtexError(
            f"Cannot listen on {host}, port {port}: {reason}; choose another --host or --port."
        ) from error
    # Connections inherit this. Without it a reply's body can wait 40 ms behind its headers.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    name = f"[{host}]" if ":" in host else host
    if host in ("", "0.0.0.0", "::"):
        name = socket.gethostname()
    query = f"?{urlencode({'token': token})}" if token else ""
    return Listener(bound, f"http://{name}:{bound.getsockname()[1]}/{query}")


def new_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,  # It would record the token.
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    return uvicorn.Server(config)


def run(app: ASGIApp, listener: Listener) -> None:
    """Until Ctrl+C or SIGTERM; requests that were accepted are answered first."""
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # The sender gets a 400.
    try:
        new_server(app).run([listener.socket])
    except KeyboardInterrupt:
        return
