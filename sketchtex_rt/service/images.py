"""The routes that list, show, add and remove images."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.image.decode import image_size
from sketchtex_rt.index.index import Index
from sketchtex_rt.service import answers
from sketchtex_rt.service.asking import MAX_ID, Addition, AdditionForm, Additions, Upload
from sketchtex_rt.service.bodies import read, taking
from sketchtex_rt.service.limits import MAX_PAGE
from sketchtex_rt.service.state import Service, State, stored
from sketchtex_rt.web.replies import Json

Result = TypeVar("Result")
ImageId = Annotated[int, Path(ge=0, le=MAX_ID, examples=[1])]
Key = Annotated[str, Query(min_length=1, max_length=1024, examples=["sku-1042"])]

router = APIRouter(tags=["Images"])
_SIDES = (128, 256, 512, 1024, 2048)


async def _may_write(service: Service) -> None:
    if service.read_only:
        raise HTTPException(403, "This service was started with --read-only.")


_WRITES = [Depends(_may_write)]


async def _write(
    service: State, work: Callable[[Index], Result], uploads: Sequence[Upload] = ()
) -> Result:
    workers = service.workers
    return await service.library.attempt(
        lambda index: workers.run(lambda: work(index), uploads, workers.writer)
    )


def _forget_thumbnails(service: State, sha256: str) -> None:
    for side in _SIDES:
        service.thumbnails.forget(sha256, side)


async def _add(service: State, additions: Sequence[Addition]) -> list[dict[str, Any]]:
    def add(index: Index) -> list[dict[str, Any]]:
        entries = [addition.entry() for addition in additions]
        former = {item.sha256 for item in index.get_batch(key for key, _, _ in entries) if item}
        items = index.add_batch(entries)
        for replaced in former - {item.sha256 for item in items}:
            _forget_thumbnails(service, replaced)
        return [item.as_json() for item in items]

    return await _write(service, add, [addition.image for addition in additions])


def _facts(index: Index, name: int | str) -> dict[str, Any]:
    item = stored(index, name)
    facts = item.as_json() | dict.fromkeys(("width", "height", "bytes"))
    if item.path is not None:
        facts["path"] = str(item.path.absolute())
        with suppress(OSError, SketchtexError):  # The file has gone since it was indexed.
            facts["bytes"] = item.path.stat().st_size
            facts["width"], facts["height"] = image_size(item.path)
    return facts


def _remove(service: State, index: Index, name: int | str) -> None:
    item = stored(index, name)
    if item.key is None:
        raise HTTPException(409, "That image is a file in the folder; it goes when its file does.")
    index.remove(item.key)
    _forget_thumbnails(service, item.sha256)


@router.get("/v1/images", response_model=answers.Images)
async def list_images(
    service: Service,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
    folder: Annotated[str, Query(max_length=1024, description="As a search's `path`.")] = "",
    order: Literal["id", "mixed"] = "id",
) -> Json:
    """A page of the library, with one entry for each group of copies or maps."""

    def page(index: Index) -> dict[str, Any]:
        listing = service.library.listing(index, folder or None)
        items = (listing.mixed if order == "mixed" else listing.items)[offset : offset + limit]
        return {"total": len(listing.items), "images": [item.as_json() for item in items]}

    return Json(await service.library.read(page))


@router.get("/v1/folders", response_model=answers.Folders)
async def list_folders(service: Service) -> Json:
    """The 2,000 subfolders with the most images, by name."""
    counts = await service.library.read(service.library.folders)
    largest = sorted(counts.most_common(2000), key=lambda pair: pair[0].casefold().split("/"))
    return Json({"folders": [{"path": path, "images": count} for path, count in largest]})


@router.get("/v1/images/{id}", response_model=answers.Facts)
async def get_image(service: Service, id: ImageId) -> Json:
    """What is known of one image. Here its path is absolute."""
    return Json(await service.library.read(lambda index: _facts(index, id)))


@router.get(
    "/v1/images/{id}/thumbnail",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}, 304: {"description": "It has that ETag."}},
)
async def get_thumbnail(
    request: Request,
    service: Service,
    id: ImageId,
    side: Annotated[int, Query(ge=1, le=_SIDES[-1], description="Of its short side.")] = 256,
) -> Response:
    """The whole image as a small JPEG. `side` is rounded up to a power of two, from 128."""
    item = await service.library.read(lambda index: stored(index, id))
    side = next(size for size in _SIDES if size >= side)
    if item.path is not None:
        return await service.thumbnails.of_file(request, item.path, side)
    return await service.thumbnails.of(request, item.sha256, lambda: item.picture(side), side)


@router.post(
    "/v1/images",
    response_model=answers.Image,
    dependencies=_WRITES,
    openapi_extra=taking(Addition, AdditionForm),
)
async def add_image(request: Request, service: Service) -> Json:
    """Adds an image to the index, and not to the folder. By the reply it is safe on disk."""
    [added] = await _add(service, [await read(request, Addition, AdditionForm)])
    return Json(added)


@router.post(
    "/v1/images/batch",
    response_model=answers.Images,
    dependencies=_WRITES,
    openapi_extra=taking(Additions),
)
async def add_images(request: Request, service: Service) -> Json:
    """Adds all of them in one commit, or none."""
    asked: Additions = await read(request, Additions)
    with service.queue.holding(len(asked.images) - 1, request.scope["places"]):
        return Json({"total": len(asked.images), "images": await _add(service, asked.images)})


@router.delete("/v1/images/{id}", status_code=204, dependencies=_WRITES)
async def remove_image(service: Service, id: ImageId) -> None:
    """Removes an image that was added. The folder's files are never deleted."""
    await _write(service, lambda index: _remove(service, index, id))


@router.get("/v1/keys", response_model=answers.Facts)
async def get_by_key(service: Service, key: Key) -> Json:
    """The image that was added under this key."""
    return Json(await service.library.read(lambda index: _facts(index, key)))


@router.delete("/v1/keys", status_code=204, dependencies=_WRITES)
async def remove_by_key(service: Service, key: Key) -> None:
    """Removes the image that was added under this key."""
    await _write(service, lambda index: _remove(service, index, key))
