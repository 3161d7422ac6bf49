"""One drawing, as people really save it."""

import io

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageOps

from sketchtex_rt import Strokes


def zigzag_strokes(rows=6, teeth=9):
    rng = np.random.default_rng(3)
    x = np.linspace(0.03, 0.97, teeth)
    y = 0.1 * (np.arange(teeth) % 2)
    return [
        np.c_[x, y + top] + rng.normal(0, 0.005, (teeth, 2))
        for top in np.linspace(0.04, 0.86, rows)
    ]


def drawn(strokes, side=512, width=4):
    page = Image.new("L", (side, side), 255)
    for stroke in strokes:
        ImageDraw.Draw(page).line((stroke * side).ravel().tolist(), 0, width, "curve")
    return page


def as_file(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def on_paper(page):
    """Faint pencil on grey, unevenly lit paper."""
    ink = 1 - np.asarray(page) / 255
    down, across = np.mgrid[0 : 1 : ink.shape[0] * 1j, 0 : 1 : ink.shape[1] * 1j]
    light = 200 * (1 - 0.3 * across**2) * (1 - 0.15 * down)
    grey = light * (1 - 0.3 * ink) + np.random.default_rng(0).normal(0, 3, ink.shape)
    return Image.fromarray((grey[..., None] * (1, 0.98, 0.94)).astype(np.uint8))


def raster_variations(page):
    transparent = Image.new("RGBA", page.size)
    transparent.putalpha(ImageOps.invert(page))
    corner = Image.new("L", (2400, 1800), 255)
    corner.paste(page, (60, 40))
    sheet = ImageOps.expand(page, page.width // 5, 255)
    ruled = Image.new("RGB", sheet.size, "white")
    for at in range(10, sheet.width, 28):
        ImageDraw.Draw(ruled).line([(0, at), (sheet.width, at)], "#a0bee6", 2)
        ImageDraw.Draw(ruled).line([(at, 0), (at, sheet.height)], "#a0bee6", 2)
    shade = 1 - 0.4 * (np.indices(sheet.size[::-1]).sum(axis=0) > sheet.width)
    return {
        "squared paper": as_file(ImageChops.darker(ruled, sheet.convert("RGB"))),
        "yellow paper": as_file(ImageOps.colorize(sheet, "blue", "#ffeb78"), "JPEG"),
        "framed": as_file(ImageOps.expand(sheet, 2, 0)),
        "on a table": as_file(
            ImageOps.expand(ImageOps.colorize(sheet, "#222", "#ddd8cc"), 70, "#6e4b2d")
        ),
        "in shadow": as_file(Image.fromarray((np.asarray(sheet) * shade * 0.85).astype(np.uint8))),
        "transparent": as_file(transparent),
        "white on black": as_file(ImageOps.invert(page)),
        "blue ink": as_file(ImageOps.colorize(page, "#1f3fbf", "white")),
        "jpeg": as_file(page, "JPEG", quality=60),
        "corner": as_file(corner),
        "pencil": as_file(on_paper(page), "JPEG", quality=85),
    }


def variations(strokes):
    lines = "".join(f'<polyline points="{" ".join(map(str, s.ravel() * 100))}"/>' for s in strokes)
    svg = f'<svg viewBox="0 0 100 100" fill="none" stroke="#000" stroke-width="0.5">{lines}</svg>'
    return raster_variations(drawn(strokes)) | {
        "svg": svg.encode(),
        "1 px": as_file(drawn(strokes, 2000, 1)),
        "8 px": as_file(drawn(strokes, 2000, 8)),
        "strokes": Strokes([(stroke * 300).tolist() for stroke in strokes]),
    }
