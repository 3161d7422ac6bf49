"""A model and images so small that thousands of changes to an index cost next to nothing."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

# Its one layer is the mean colour of each cell of a 4 x 4 grid.
TINY_MODEL = Path(__file__).parent / "stored/format-1/model"


def grid(seed):
    return np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)


def pixels(seed):
    return grid(seed).repeat(4, axis=0).repeat(4, axis=1)


def tile(seed, format="PNG"):
    """A file's bytes, which the tiny model tells apart from those of any other seed."""
    file = io.BytesIO()
    Image.fromarray(pixels(seed)).save(file, format)
    return file.getvalue()


def put(folder, files):
    """Writes a tile for each {name: seed}."""
    for name, seed in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(tile(seed))
    return folder
