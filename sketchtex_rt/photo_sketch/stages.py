"""One picture of every stage from a photo to its sketch."""

import numpy as np
from PIL import Image

from sketchtex_rt import _core
from sketchtex_rt.photo_sketch.methods import DEEP, SALIENCY_METHODS
from sketchtex_rt.photo_sketch.subject import Subject
from sketchtex_rt.sheet import CAPTION, GAP, PAPER, write_caption

_SIDE = 400
_COLUMNS = 3


def _grey(values: np.ndarray) -> Image.Image:
    return Image.fromarray((255 * np.clip(values, 0, 1) + 0.5).astype(np.uint8))


def _outlined(photo: Image.Image, labels: np.ndarray) -> Image.Image:
    grid = np.asarray(
        Image.fromarray(labels.astype(np.int32)).resize(photo.size, Image.Resampling.NEAREST)
    )
    borders = np.diff(grid, axis=0, prepend=grid[:1]) | np.diff(grid, axis=1, prepend=grid[:, :1])
    pixels = np.array(photo)
    pixels[borders != 0] = pixels[borders != 0] // 2 + 128
    return Image.fromarray(pixels)


def picture_of_stages(subject: Subject) -> Image.Image:
    width, height = (max(1, round(n * _SIDE / max(subject.size))) for n in subject.size)

    def tile(pixels: np.ndarray) -> Image.Image:
        return Image.fromarray(pixels).resize((width, height), reducing_gap=2)

    photo = tile(subject.pixels).convert("RGB")
    tiles = {"Photo": photo}
    if subject.method != "canny":
        superpixels, values = subject.stages()
        labels, saliency = superpixels.labels, tile(subject.map())
        third = "Third pass" if subject.method == DEEP else "Smoothed in clusters"
        tiles["Superpixels"] = _outlined(photo, labels)
        for name, stage in zip(("First pass", "Second pass", third), values[:3], strict=True):
            tiles[name] = _grey(stage[labels]).resize(photo.size)
        tiles["Saliency"] = saliency
        if subject.method in SALIENCY_METHODS:
            refined, edges = _core.subject_stages(subject.pixels, np.asarray(saliency) / 255)
            tiles["Gabor"] = _grey(refined).resize(photo.size)
            tiles["Sobel"] = _grey(1 - edges / (edges.max() + 1e-6)).resize(photo.size)
    tiles["Sketch"] = tile(subject.sketch())

    across, down = max(width, _SIDE // 3) + GAP, height + CAPTION + GAP
    columns, rows = min(_COLUMNS, len(tiles)), -(-len(tiles) // _COLUMNS)
    sheet = Image.new("RGB", (GAP + columns * across, GAP + rows * down), PAPER)
    for number, (name, picture) in enumerate(tiles.items()):
        x, y = GAP + number % columns * across, GAP + number // columns * down
        sheet.paste(picture, (x, y))
        write_caption(sheet, (x, y + height + 4), name, across)
    return sheet
