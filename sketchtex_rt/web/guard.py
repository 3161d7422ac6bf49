"""Decides who may ask and how much they may send, before any route sees a request."""

import hmac
import ipaddress
import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.web.replies import refusal

# Probes carry no token, and these say nothing about the user's images.
OPEN_PATHS = ("/healthz", "/readyz")
_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _is_remote(client: str) -> bool:
    try:
        address = ipaddress.ip_address(client)
    except ValueError:
        return False  # a Unix socket
    return not (getattr(address, "ipv4_mapped", None) or address).is_loopback


def check_token(token: str) -> None:
    if not re.fullmatch(r"[\w.~+/=-]{8,}", token, re.ASCII):
        raise SketchtexError("A token needs 8 or more letters, digits or signs out of -_.~+/=.")


def _names_loopback(host_header: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False


def _from_another_site(method: str, headers: Headers) -> bool:
    """Programs send neither header. A link from elsewhere may open a page, but cannot read it."""
    if (site := headers.get("sec-fetch-site")) is not None:
        opens_page = method == "GET" and headers.get("sec-fetch-dest") == "document"
        return site not in ("same-origin", "none") and not opens_page
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, max_body: int) -> None:
        self.app, self.token, self.max_body = app, token, max_body
        self.too_large = f"The request is over the limit of {max_body / 2**20:g} MiB."

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self.max_body:
                raise HTTPException(413, self.too_large)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        answer = self._early_answer(HTTPConnection(scope)) or self.app
        return await answer(scope, receive_within_limit, send_with_headers)

    def _early_answer(self, request: HTTPConnection) -> Response | None:
        headers = request.headers
        # A site can point its own name at 127.0.0.1, but it cannot learn a token that way.
        if self.token is None and not _names_loopback(headers.get("host", "")):
            return refusal(403, "The Host must be localhost; other names need a token.")
        # Another server may run this app on any address, and a program can send any Host.
        if self.token is None and request.client and _is_remote(request.client.host):
            return refusal(403, "Requests from other machines need a token.")
        if _from_another_site(request.scope["method"], headers):
            return refusal(403, "Requests whose Origin is another site are refused.")
        if self.token and (answer := self._ask_for_token(request, self.token)):
            return answer
        if int(headers.get("content-length", 0)) > self.max_body:
            return refusal(413, self.too_large)
        return None

    @staticmethod
    def _ask_for_token(request: HTTPConnection, token: str) -> Response | None:
        def is_token(given: str) -> bool:
            return given.isascii() and hmac.compare_digest(given, token)

        path = request.scope["path"]
        # A host's ports share their cookies, so each server has a name of its own.
        cookie = f"sketchtex-{request.scope['server'][1]}"
        if path == "/" and is_token(request.query_params.get("token", "")):
            rest = request.url.remove_query_params("token").query
            welcome = RedirectResponse(f"./?{rest}" if rest else "./", 303)
            welcome.set_cookie(cookie, token, httponly=True, secure=request.url.is_secure)
            return welcome
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.cookies.get(cookie, "")
        if path in OPEN_PATHS or is_token(given):
            return None
        return refusal(
            401,
            "This needs the token: send 'Authorization: Bearer TOKEN', or open /?token=TOKEN.",
            {"WWW-Authenticate": "Bearer"},
        )
