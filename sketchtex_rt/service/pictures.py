"""The routes that turn one image into another."""

import io
from collections.abc import Callable
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from PIL import Image

import sketchtex_rt
from sketchtex_rt.arrays import Pixels
from sketchtex_rt.hits import Item
from sketchtex_rt.image.decode import decode
from sketchtex_rt.photo_sketch.methods import SALIENCY_METHODS, SKETCH_METHODS
from sketchtex_rt.service.asking import File, Picture, PictureForm, Upload
from sketchtex_rt.service.bodies import read, taking
from sketchtex_rt.service.state import Service, State, stored

router = APIRouter(tags=["Pictures"])
_PNG: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"image/png": {}}}},
}


class Saliency(Picture):
    method: Literal[SALIENCY_METHODS] = "markov"  # type: ignore[valid-type]


class SaliencyForm(Saliency):
    image: File


class Sketch(Picture):
    method: Literal[SKETCH_METHODS] = "markov"  # type: ignore[valid-type]


class SketchForm(Sketch):
    image: File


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


@router.post("/v1/saliency", openapi_extra=taking(Saliency, SaliencyForm), **_PNG)
async def saliency(request: Request, service: Service) -> Response:
    """What stands out in a photo, as a grey PNG: white is most salient."""
    asked = await read(request, Saliency, SaliencyForm)

    def grey(image: bytes | Pixels) -> Pixels:
        return sketchtex_rt.Subject(image, asked.method, max_side=asked.max_side).map()

    return await _png(service, asked, grey)


@router.post("/v1/sketch", openapi_extra=taking(Sketch, SketchForm), **_PNG)
async def pseudo_sketch(request: Request, service: Service) -> Response:
    """A photo as a line drawing: a PNG of dark lines on white."""
    asked = await read(request, Sketch, SketchForm)

    def lines(image: bytes | Pixels) -> Pixels:
        return sketchtex_rt.pseudo_sketch(image, method=asked.method, max_side=asked.max_side)

    return await _png(service, asked, lines)


@router.post("/v1/preview", openapi_extra=taking(Picture, PictureForm), **_PNG)
async def preview(request: Request, service: Service) -> Response:
    """Any image that the engine reads, such as a TIFF or a PSD, as an upright sRGB PNG."""
    asked = await read(request, Picture, PictureForm)
    return await _png(service, asked, lambda image: decode(image, asked.max_side))
