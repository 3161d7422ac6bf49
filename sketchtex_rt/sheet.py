"""Contact sheets: each query beside its hits."""

import io
import os
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.hits import Hit, Item
from sketchtex_rt.image.decode import decode
from sketchtex_rt.image.regions import centre_crop
from sketchtex_rt.model.manifest import Preparation
from sketchtex_rt.query import Features, Like, Query, Source, Strokes, parts_of, prepare
from sketchtex_rt.threads import stream_map

TILE = 160
GAP = 10
CAPTION = 20
PAPER, INK, FAINT, ACCENT = "#f6f5f2", "#22211f", "#d9d6cf", "#e4572e"
MAX_TILES = 2000
_NOTEBOOK_HITS = 40
_FONT = ImageFont.load_default(12)


def thumbnail(source: Source | Features, side: int = TILE) -> Image.Image:
    """A square picture. A file that has gone or changed since it was indexed gives a blank one."""
    blank = Image.new("RGB", (side, side), FAINT)
    if isinstance(source, Features):
        return blank
    is_json = isinstance(source, str | os.PathLike) and str(source).lower().endswith(".json")
    try:
        if isinstance(source, Strokes) or is_json:
            views = prepare(Like(source), Preparation(side, 1.5)).angles[0]
            return Image.fromarray(views[0].pixels)
        pixels = source.picture(2 * side) if isinstance(source, Item) else decode(source, 2 * side)
    except SketchtexError:
        return blank
    if not isinstance(source, Hit):
        return _whole(Image.fromarray(pixels), side)
    height, width = pixels.shape[:2]
    edges = [edge * span for edge, span in zip(source.box, (width, height) * 2, strict=True)]
    if edges[2] - edges[0] > 0.9 * min(width, height):
        return Image.fromarray(centre_crop(pixels, side))
    picture = Image.fromarray(pixels).convert("RGB")
    ImageDraw.Draw(picture).rectangle(edges, outline=ACCENT, width=max(width, height) // 60 + 1)
    return _whole(picture, side)


def _whole(picture: Image.Image, side: int) -> Image.Image:
    scale = side / max(picture.size)
    width, height = (max(1, round(span * scale)) for span in picture.size)
    square = Image.new("RGB", (side, side), PAPER)
    square.paste(picture.resize((width, height)), ((side - width) // 2, (side - height) // 2))
    return square


def write_caption(sheet: Image.Image, at: tuple[int, int], text: str, width: int = TILE) -> None:
    text = "".join(letter if letter.isprintable() else "?" for letter in text)
    while _FONT.getlength(text) > width and len(text) > 3:
        text = text[:-3] + ".."
    ImageDraw.Draw(sheet).text(at, text, INK, _FONT)


def query_tile(query: Query, side: int = TILE) -> tuple[Image.Image, str]:
    """Its first part, framed, and a name for it."""
    source = parts_of(query, "auto")[0].source
    tile = thumbnail(source, side)
    ImageDraw.Draw(tile).rectangle((0, 0, side - 1, side - 1), outline=ACCENT, width=2)
    return tile, os.path.basename(source) if isinstance(source, str | os.PathLike) else "query"  # noqa: PTH119


def contact_sheet(results: Sequence[tuple[Query, Sequence[Hit]]], columns: int = 10) -> Image.Image:
    """One picture of (query, hits) pairs, with up to `columns` hits in a row."""
    if sum(len(hits) + 1 for _, hits in results) > MAX_TILES:
        raise SketchtexError(f"A sheet holds at most {MAX_TILES:,} pictures; ask for fewer hits.")
    columns = max(1, min(columns, max((len(hits) for _, hits in results), default=0)))
    heights = [max(1, -(-len(hits) // columns)) for _, hits in results]
    across, down = TILE + GAP, TILE + CAPTION + GAP
    sheet = Image.new("RGB", (2 * GAP + (columns + 1) * across, GAP + sum(heights) * down), PAPER)

    def place(tile: Image.Image, caption: str, x: int, y: int) -> None:
        sheet.paste(tile, (x, y))
        write_caption(sheet, (x, y + TILE + 4), caption)

    top = GAP
    for (query, hits), height in zip(results, heights, strict=True):
        place(*query_tile(query), GAP, top)
        for rank, (hit, tile) in enumerate(zip(hits, stream_map(thumbnail, hits), strict=True)):
            x, y = 2 * GAP + (1 + rank % columns) * across, top + rank // columns * down
            place(tile, f"{hit.score:.2f}  {hit.name}", x, y)
        top += height * down
    return sheet


def notebook_png(query: Query, hits: Sequence[Hit]) -> bytes:
    """What a notebook shows for a result: its best hits, at the width of a cell."""
    file = io.BytesIO()
    contact_sheet([(query, hits[:_NOTEBOOK_HITS])], columns=5).save(file, "PNG")
    return file.getvalue()
