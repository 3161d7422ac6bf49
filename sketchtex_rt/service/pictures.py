"""The routes that turn one image into another."""

import io
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, Request, Response
from PIL import Image

from sketchtex_rt.arrays import Pixels
from sketchtex_rt.hits import Item
from sketchtex_rt.image.decode import decode
from sketchtex_rt.service.asking import Picture, PictureForm, Upload
from sketchtex_rt.service.bodies import read, taking
from sketchtex_rt.service.state import Service, State, stored

router = APIRouter(tags=["Pictures"])
_PNG: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"image/png": {}}}},
}


async def _png(
    service: State, asked: Picture, make: Callable[[bytes | Pixels], Pixels]
) -> Response:
    upload = asked.image
    given: Upload | Item
    if upload:
        given = upload
    else:
        given = await service.library.read(lambda index: stored(index, asked.id or 0))

    def work() -> bytes:
        source = given.content if isinstance(given, Upload) else given.picture(asked.max_side)
        image, file = Image.fromarray(make(source)), io.BytesIO()
        image.thumbnail((asked.max_side, asked.max_side))
        image.save(file, "PNG", compress_level=1)
        return file.getvalue()

    content = await service.workers.run(work, [upload] if upload else [], service.workers.slow)
    return Response(content, media_type="image/png")


@router.post("/v1/preview", openapi_extra=taking(Picture, PictureForm), **_PNG)
async def preview(request: Request, service: Service) -> Response:
    """Any image that the engine reads, such as a TIFF or a PSD, as an upright sRGB PNG."""
    asked = await read(request, Picture, PictureForm)
    return await _png(service, asked, lambda image: decode(image, asked.max_side))
