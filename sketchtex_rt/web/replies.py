"""JSON replies, and errors as one sentence under `detail`."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from sketchtex_rt._core import SketchtexError


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        # Escaped to ASCII, so that a file name which is not UTF-8 can be sent.
        return json.dumps(content, separators=(",", ":"), allow_nan=False).encode()


class Problem(BaseModel):
    """Why a request was refused."""

    detail: str


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Json:
    return Json({"detail": detail}, status, headers)


def _first_fault(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return f"The body is not JSON: {fault['ctx']['error']}."
    field = ".".join(map(str, fault["loc"][1:])) or "the body"
    if fault["type"] == "missing":
        return f"The request is incomplete: {field} is missing."
    if fault["type"] == "extra_forbidden":
        return f"There is no field {field}."
    return f"Cannot use {field}: {fault['msg'].removeprefix('Value error, ').rstrip('.')}."


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(SketchtexError)
    async def users_mistake(_: Request, error: SketchtexError) -> Json:
        return refusal(400, str(error))

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Json:
        return refusal(422, _first_fault(error))

    @app.exception_handler(ClientDisconnect)
    async def cut_short(_: Request, error: ClientDisconnect) -> Json:
        return refusal(400, "The connection closed before the body had come.")
