"""Generated photos with a known subject."""

import numpy as np
from PIL import Image


def scene(seed=0, size=(400, 300), radius=0.27):
    """A red ellipse on a cluttered green ground, and its mask."""
    rng, (width, height) = np.random.default_rng(seed), size
    blotches = Image.fromarray(rng.integers(0, 50, (12, 16, 3), np.uint8)).resize(size)
    photo = np.asarray(blotches) + np.uint8([40, 110, 50])
    y, x = np.ogrid[:height, :width]
    mask = ((x + 0.5) / width - 0.5) ** 2 + ((y + 0.5) / height - 0.5) ** 2 < radius**2
    photo[mask] = (200, 40, 40)
    return photo + rng.integers(0, 12, (height, width, 1), np.uint8), mask


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()
