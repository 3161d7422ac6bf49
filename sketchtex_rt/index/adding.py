"""Items that have no file: a caller adds and removes them by keys of its own."""

import hashlib
import io
import logging
import numbers
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from PIL import Image

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.arrays import Pixels
from sketchtex_rt.hits import Item
from sketchtex_rt.image.decode import ImageSource, decode, read_source
from sketchtex_rt.image.regions import least_side
from sketchtex_rt.index.encoding import Encoder, Rows
from sketchtex_rt.index.errors import StorageError
from sketchtex_rt.index.writer import Writer
from sketchtex_rt.threads import stream_map

Key = str | int
Tags = str | Iterable[str]
Addition = tuple[Key, ImageSource] | tuple[Key, ImageSource, Tags]

MAX_BATCH = 10_000
MAX_TEXT = 1024  # characters in a key or a tag
MAX_TAGS = 256
PICTURE_SIDE = 384
_MAX_BATCH_BYTES = 1_000_000_000

_log = logging.getLogger("sketchtex")


class _Ready(NamedTuple):
    key: str
    tags: list[str]
    sha256: bytes
    picture: bytes
    rows: Rows


def _checked_text(text: object, what: str) -> str:
    if not isinstance(text, str) or not 1 <= len(text) <= MAX_TEXT:
        raise SketchtexError(f"A {what} must be text of 1 to {MAX_TEXT:,} characters.")
    if "\0" in text or text.encode(errors="ignore").decode() != text:
        raise SketchtexError(f"A {what} must be valid Unicode, with no null character.")
    return str(text)


def checked_key(key: Key) -> str:
    return _checked_text(str(key) if isinstance(key, numbers.Integral) else key, "key")


def checked_tags(tags: Tags) -> list[str]:
    listed = tags if isinstance(tags, Iterable) and not isinstance(tags, str) else [tags]
    distinct = sorted({_checked_text(tag, "tag") for tag in listed})
    if len(distinct) > MAX_TAGS:
        raise SketchtexError(f"An item may have at most {MAX_TAGS} tags.")
    return distinct


def checked_keys(keys: Iterable[Key]) -> list[str]:
    if isinstance(keys, str | bytes):
        raise SketchtexError("A batch takes a list of keys, not one key.")
    return [checked_key(key) for key in keys]


def _picture(image: ImageSource, pixels: Pixels, scales: int) -> bytes:
    """Large enough to be shown, and to be encoded again by another model."""
    side = least_side(PICTURE_SIDE, scales)
    picture = Image.fromarray(pixels if min(pixels.shape[:2]) >= side else decode(image, side))
    scale = min(side / min(picture.size), 16 * side / max(picture.size))
    if scale < 1:
        picture = picture.resize([max(1, round(span * scale)) for span in picture.size])
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=85)
    return min(file.getvalue(), image, key=len) if isinstance(image, bytes) else file.getvalue()


def _ready(encoder: Encoder, key: str, image: ImageSource, tags: list[str], alone: bool) -> _Ready:
    if isinstance(image, str | os.PathLike):
        image = read_source(image)
    elif isinstance(image, bytearray | memoryview):
        image = bytes(image)
    pixels, _ = encoder.decode(image, f"the image for '{key}'")
    content = image if isinstance(image, bytes) else f"{pixels.shape}".encode() + pixels.tobytes()
    picture = _picture(image, pixels, encoder.scales)
    rows = encoder.encode(pixels, alone)
    return _Ready(key, tags, hashlib.sha256(content).digest(), picture, rows)


def add(writer: Writer, additions: Sequence[Addition]) -> list[Item]:
    """All or none. Of those with one key, the last counts."""
    most = min(MAX_BATCH, max(1, _MAX_BATCH_BYTES * 128 // writer.encoder.bytes_for(128)))
    if len(additions) > most:
        raise SketchtexError(f"A batch for this index holds at most {most:,} images.")
    if not all(isinstance(one, tuple | list) and len(one) in (2, 3) for one in additions):
        raise SketchtexError("A batch is a list of (key, image) or (key, image, tags).")
    keys = [checked_key(addition[0]) for addition in additions]
    wanted = {
        key: (addition[1], checked_tags(addition[2] if len(addition) > 2 else ()))
        for key, addition in zip(keys, additions, strict=True)
    }
    if not wanted:
        return []
    alone = len(wanted) == 1
    ready = list(
        (map if alone else stream_map)(
            lambda key: _ready(writer.encoder, key, *wanted[key], alone), wanted
        )
    )
    segment = writer.store.new_name()
    with writer.writing() as catalogue:
        ids = [catalogue.put_added(*one[:4], segment) for one in ready]
        writer.put_rows(segment, ids, [one.rows for one in ready])
        catalogue.before_commit()  # So that the items come back with their groups.
        by_key = {item.key: item for item in catalogue.items(ids, None).values()}
    _reclaim(writer)
    return [by_key[key] for key in keys]


def remove(writer: Writer, keys: Iterable[Key]) -> int:
    distinct = set(checked_keys(keys))
    with writer.writing() as catalogue:
        ids = list(filter(None, map(catalogue.id_of_key, distinct)))
        for item_id in ids:
            catalogue.remove_item(item_id)
    if ids:
        _reclaim(writer)
    return len(ids)


def _reclaim(writer: Writer) -> None:
    """The write has been committed, so a merge that fails must not report it as failed."""
    try:
        writer.compact(patient=True)
    except StorageError as error:
        _log.warning("Space was not reclaimed. %s", error)
