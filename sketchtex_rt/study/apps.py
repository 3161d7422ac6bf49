"""Serves the pages on which observers group and merge, and judges check sketches."""

from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.study.record import Merge, Record
from sketchtex_rt.study.store import StaleError, Study
from sketchtex_rt.study.verdicts import Check
from sketchtex_rt.web.app import REVALIDATE, new_app
from sketchtex_rt.web.replies import Json
from sketchtex_rt.web.thumbnails import Thumbnails

SMALL, LARGE = 192, 768


class Person(BaseModel):
    name: str


class Step(Person):
    revision: int
    action: Literal["arrange", "deal", "lock", "merge", "unmerge", "finish"]
    groups: list[list[Annotated[int, Field(ge=0)]]] | None = None
    merge: Merge | None = None


class Answer(Person):
    sketch: str
    agrees: bool


def _new_app(page: str, token: str | None) -> FastAPI:
    pages = Path(__file__).with_name("pages")
    app = new_app("sketchtex study", pages / page, token)

    @app.get("/common/{name}")
    async def common_file(name: Literal["person.js", "study.css"]) -> Response:
        return FileResponse(pages / "common" / name, headers=REVALIDATE)

    @app.exception_handler(OSError)
    def cannot_save(_: Request, error: OSError) -> Response:
        return Json({"detail": f"The server cannot save: {error.strerror}."}, 507)

    return app


def _serve_pictures(app: FastAPI, route: str, paths: list[Path]) -> None:
    """By number: a file's name could tell an observer its class."""
    thumbnails = Thumbnails()

    @app.get(f"/{route}/{{number}}")
    async def picture(request: Request, number: int, large: bool = False) -> Response:
        if not 0 <= number < len(paths):
            raise HTTPException(404, "There is no such image.")
        return await thumbnails.of_file(request, paths[number], LARGE if large else SMALL)


def grouping_app(study: Study, token: str | None = None) -> FastAPI:
    app = _new_app("grouping", token)
    items = study.design.items
    numbers = {item: number for number, item in enumerate(items)}
    _serve_pictures(app, "images", [study.images / item for item in items])

    def for_page(record: Record) -> dict[str, Any]:
        return record.model_dump(exclude={"format", "sets", "groups"}) | {
            "sets": len(record.sets),
            "shown": [numbers[item] for item in record.shown],
            "groups": [[numbers[item] for item in group] for group in record.groups],
        }

    @app.post("/open")
    def open_record(person: Person) -> dict[str, Any]:
        return for_page(study.open(person.name))

    @app.post("/step")
    def take_step(step: Step) -> dict[str, Any]:
        def change(record: Record) -> Record:
            if step.action not in ("arrange", "merge"):
                return getattr(record, step.action)()
            if step.action == "merge" and step.merge:
                return record.merge(step.merge)
            if step.groups is None or any(n >= len(items) for group in step.groups for n in group):
                raise SketchtexError("That step needs groups of this study's images.")
            return record.arrange([[items[n] for n in group] for group in step.groups])

        try:
            return for_page(study.step(step.name, step.revision, change))
        except StaleError as error:
            raise HTTPException(409, str(error)) from None

    return app


def checking_app(check: Check, token: str | None = None) -> FastAPI:
    app = _new_app("checking", token)
    # The page asks by number, so sketches come in an order that says nothing of their classes.
    order = sorted(range(len(check.hashes)), key=check.hashes.__getitem__)
    _serve_pictures(app, "sketches", [check.folder / check.sketches[at] for at in order])
    _serve_pictures(app, "images", [check.images / check.textures[at] for at in order])

    @app.post("/open")
    def open_verdicts(person: Person) -> dict[str, Any]:
        verdicts = check.open(person.name)
        sketches = [check.hashes[at] for at in order]
        return {"sketches": sketches, "answers": list(map(verdicts.answers.get, sketches))}

    @app.post("/answer", status_code=204)
    def take_answer(answer: Answer) -> None:
        check.answer(answer.name, answer.sketch, answer.agrees)

    return app
