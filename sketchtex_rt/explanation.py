"""Why a hit matched: its similarity in each layer and, where layers have positions, where."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from sketchtex_rt import _core
from sketchtex_rt.arrays import Floats
from sketchtex_rt.hits import Hit, Item
from sketchtex_rt.index.index import Index
from sketchtex_rt.query import ANGLES, Kind, Query
from sketchtex_rt.searching import SearchOptions
from sketchtex_rt.sheet import (
    ACCENT,
    CAPTION,
    FAINT,
    GAP,
    PAPER,
    TILE,
    query_tile,
    thumbnail,
    write_caption,
)

MAX_HITS = 50


def query_angles(index: Index, query: Query, kind: Kind, any_angle: bool) -> Floats:
    """[angles, dimension]: the query's vector at each angle that a search tries."""
    searcher, options = index.searcher, SearchOptions(kind=kind, any_angle=any_angle)
    return searcher.vectors([index.prepare(query, options).parts], options.angles)[0]


def cosine_maps(index: Index, query_vector: Floats, hit: Item) -> list[Floats]:
    """For each layer, [height, width]: the cosines whose mean is that layer's similarity."""
    box = hit.box if isinstance(hit, Hit) else None
    stored, maps = index.searcher.gallery.vector(hit.id, box), []
    for number, layer in enumerate(index.model.manifest.layers):
        first = index.model.layout.begin(number)
        span = slice(first, first + layer.channels * layer.positions)
        products = query_vector[span] * stored[span]
        maps.append(products.reshape(layer.channels, layer.height, layer.width).sum(axis=0))
    return maps


def _heat(hit: Hit, cosines: Floats) -> Image.Image:
    """The region that was encoded, in grey, glowing where the cosine is high."""
    try:
        pixels = hit.picture(4 * TILE)
        edges = np.multiply(hit.box, pixels.shape[1::-1] * 2).tolist()
        ground = ImageOps.grayscale(Image.fromarray(_core.encoder_input(pixels, edges, TILE)))
    except _core.SketchtexError:
        ground = Image.new("L", (TILE, TILE), 128)
    levels = Image.fromarray((255 * cosines.clip(0, 1)).astype(np.uint8))
    glow = ImageOps.colorize(levels.resize((TILE, TILE)), "#10104a", "#fff7b0", mid="#e4572e")
    return Image.blend(ground.convert("RGB"), glow, 0.75)


def _bars(names: Sequence[str], cosines: Sequence[float]) -> Image.Image:
    chart = Image.new("RGB", (TILE, TILE), PAPER)
    pen, pitch = ImageDraw.Draw(chart), min(32, TILE // len(names))
    for row, (name, cosine) in enumerate(zip(names, cosines, strict=True)):
        top = row * pitch
        write_caption(chart, (0, top), f"{name}  {cosine:.2f}")
        pen.rectangle((0, top + 16, TILE, top + 24), FAINT)
        pen.rectangle((0, top + 16, TILE * max(cosine, 0), top + 24), ACCENT)
    return chart


def explain(
    index: Index, query: Query, hits: Sequence[Hit], kind: Kind = "auto", any_angle: bool = False
) -> Image.Image:
    """A row for each of the first 50 hits. Pass the `kind` and `any_angle` of the search."""
    layers, hits = index.model.manifest.layers, hits[:MAX_HITS]
    angles = query_angles(index, query, kind, any_angle or any(hit.angle for hit in hits))
    spatial = [number for number, layer in enumerate(layers) if layer.positions > 1]
    across, down = TILE + GAP, TILE + CAPTION + GAP
    size = (GAP + (3 + len(spatial)) * across, GAP + max(1, len(hits)) * down)
    sheet, asked = Image.new("RGB", size, PAPER), query_tile(query)
    for row, hit in enumerate(hits):
        maps = cosine_maps(index, angles[round(hit.angle * ANGLES / 360)], hit)
        tiles = [
            asked,
            (thumbnail(hit), f"{hit.score:.2f}  {hit.name}"),
            (_bars([layer.name for layer in layers], hit.layers), ""),
            *((_heat(hit, maps[number]), layers[number].name) for number in spatial),
        ]
        for column, (tile, caption) in enumerate(tiles):
            x, y = GAP + column * across, GAP + row * down
            sheet.paste(tile, (x, y))
            write_caption(sheet, (x, y + TILE + 4), caption)
    return sheet
