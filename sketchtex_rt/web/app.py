"""Makes an app."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles

from sketchtex_rt.web.guard import Guard, check_token
from sketchtex_rt.web.replies import Json, Problem, explain_errors

# A browser must ask again each time, or it would mix the files of two releases.
REVALIDATE = {"Cache-Control": "private, no-cache"}


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **keywords: Any) -> Response:
        response = super().file_response(*arguments, **keywords)
        response.headers.update(REVALIDATE)
        return response


def new_app(
    title: str, pages: Path, token: str | None = None, max_body: int = 2**20, **options: Any
) -> FastAPI:
    """Serves `pages` at /static/, its index.html at /, and the shared files at /base/.

    With no token it answers only to loopback names. `options` go to FastAPI.
    """
    if token is not None:
        check_token(token)
    app = FastAPI(
        title=title,
        docs_url=None,  # FastAPI's own pages load their scripts from elsewhere.
        redoc_url=None,
        default_response_class=Json,
        responses={"4XX": {"model": Problem, "description": "Refused; `detail` says why."}},
        **options,
    )
    app.add_middleware(Guard, token=token, max_body=max_body)
    explain_errors(app)
    app.mount("/base", _Files(directory=Path(__file__).with_name("static")))
    app.mount("/static", _Files(directory=pages))

    @app.get("/", include_in_schema=False)
    async def front_page() -> Response:
        return FileResponse(pages / "index.html", headers=REVALIDATE)

    return app
