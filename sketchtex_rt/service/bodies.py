"""Reads a body that may be JSON or a form with files; FastAPI's routes take only one of the two."""

from typing import Any, TypeVar

from fastapi import HTTPException, Request
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from pydantic.json_schema import models_json_schema

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.query import MAX_POINTS, Strokes
from sketchtex_rt.service.asking import Body, Part, Upload
from sketchtex_rt.service.limits import MAX_BATCH

FromJson = TypeVar("FromJson", bound=Body)
FromForm = TypeVar("FromForm", bound=Body)

_JSON, _FORM = "application/json", "multipart/form-data"
_REFERENCE = "#/components/schemas/{model}"
_BOM = b"\xef\xbb\xbf"
_described: list[type[Body]] = []


def taking(as_json: type[Body], as_form: type[Body] | None = None) -> dict[str, Any]:
    """The `openapi_extra` of a route that calls `read` with these."""
    models = {_FORM: as_form, _JSON: as_json} if as_form else {_JSON: as_json}
    _described.extend(models.values())
    content = {
        kind: {"schema": {"$ref": _REFERENCE.format(model=model.__name__)}}
        for kind, model in models.items()
    }
    return {"requestBody": {"required": True, "content": content}}


def body_schemas() -> dict[str, Any]:
    models = [(model, "validation") for model in dict.fromkeys(_described)]
    return models_json_schema(models, ref_template=_REFERENCE)[1]["$defs"]  # type: ignore[arg-type]


def _bounded(content: bytes) -> bytes:
    # Parsed, a number takes twenty times its bytes, so they are counted first.
    if content.count(b",") > 2 * MAX_POINTS + 10_000:
        raise HTTPException(413, f"A request may have at most {MAX_POINTS:,} points.")
    return content.removeprefix(_BOM)


async def _fields(request: Request) -> dict[str, object]:
    """Those of the URL too. One that comes twice is a list, and an empty one is left out."""
    given: dict[str, list[object]] = {}
    async with request.form(max_files=MAX_BATCH, max_fields=256, max_part_size=2**16) as form:
        for name, value in (*request.query_params.multi_items(), *form.multi_items()):
            if not isinstance(value, str):
                given.setdefault(name, []).append(Upload(await value.read(), value.filename))
            elif value:
                given.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in given.items()}


async def read(
    request: Request, as_json: type[FromJson], as_form: type[FromForm] | None = None
) -> FromJson | FromForm:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    try:
        if kind == _FORM and as_form:
            return as_form.model_validate(await _fields(request))
        if kind != _JSON:
            taken = f"{_FORM} or {_JSON}" if as_form else _JSON
            raise HTTPException(415, f"The Content-Type must be {taken}.")
        if request.query_params:
            raise SketchtexError("With a JSON body, put the options in it and not in the URL.")
        return as_json.model_validate_json(_bounded(await request.body()))
    except ValidationError as error:
        faults = error.errors(include_input=False)
        raise RequestValidationError([f | {"loc": ("body", *f["loc"])} for f in faults]) from None


def part_of(file: Upload) -> Part:
    """An uploaded query is strokes if it is named or starts as their JSON."""
    name, start = file.name or "the query", file.content[:256].removeprefix(_BOM).lstrip()
    if not (name.lower().endswith(".json") or start.startswith(b"[")):
        return Part(image=file)
    try:
        return Part.model_validate(
            {"strokes": Strokes.from_json(_bounded(file.content), name).strokes}
        )
    except ValidationError:
        raise SketchtexError(
            f"Cannot read {name} as strokes; give lists of [x, y] points."
        ) from None
