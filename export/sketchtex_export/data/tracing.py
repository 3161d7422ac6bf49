"""Sketches traced from photos: a few long strokes that give the idea of the pattern."""

from functools import partial

import cv2
import numpy as np
from numpy.random import Generator
from skimage.morphology import skeletonize

from sketchtex_export.data.examples import Collection, Example
from sketchtex_rt.arrays import Floats, Pixels
from sketchtex_rt.image.regions import centre_crop
from sketchtex_rt.synthetic import render
from sketchtex_rt.synthetic.geometry import Mark

_SIDE = 160


def _main_contrast(photo: Pixels) -> Floats:
    """The photo along the direction in which its colours vary most."""
    lab = cv2.cvtColor(centre_crop(photo, _SIDE), cv2.COLOR_RGB2LAB).astype(np.float32)
    lab -= lab.mean(axis=(0, 1))
    colours = lab.reshape(-1, 3)
    return lab @ np.linalg.eigh(colours.T @ colours)[1][:, -1]


def _band(tone: Floats, fine: float) -> Floats:
    blurs = [np.asarray(cv2.GaussianBlur(tone, (0, 0), sigma), np.float32) for sigma in (fine, 16)]
    return blurs[0] - blurs[1]


def _lines(tone: Floats, fine: float) -> list[np.ndarray]:
    """Centre lines where the pattern is thin marks on a ground; otherwise, outlines."""
    band = _band(tone, fine)
    band *= np.sign((band**3).sum()) or 1  # The minority tone is the figure.
    levels = np.interp(band, (band.min(), band.max() + 1e-3), (0, 255)).astype(np.uint8)
    figure = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1].astype(np.uint8)
    centre_lines = skeletonize(figure).astype(np.uint8)
    thickness = figure.sum() / max(1, centre_lines.sum())
    length = centre_lines.sum() / max(1, cv2.connectedComponents(centre_lines)[0] - 1)
    if thickness < 8 and length > 4 * thickness:
        figure = centre_lines
    lines = []
    for contour in cv2.findContours(figure, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        points = np.vstack([contour[:, 0], contour[:1, 0]])
        # The photo's frame is no part of the pattern.
        framed = np.flatnonzero((points.min(axis=1) == 0) | (points.max(axis=1) == _SIDE - 1))
        lines += [part for part in np.split(points, framed) if len(part) > 10]
    return sorted(lines, key=len, reverse=True)


def trace(photo: Pixels, rng: Generator) -> Pixels:
    tone, budget = _main_contrast(photo), _SIDE * rng.uniform(14, 30)
    # Blur until most of the pattern fits the ink that a person would spend on it.
    for fine in (1.0, 1.6, 2.4, 3.5):
        lines = _lines(tone, fine)
        if sum(map(len, lines)) < 1.3 * budget:
            break
    spent = np.cumsum([len(line) for line in lines])
    marks = [
        Mark(cv2.approxPolyDP(line, 0.9, False)[:, 0].astype(np.float64) / _SIDE - 0.5)
        for line in lines[: 1 + np.searchsorted(spent, budget)]
    ]
    return np.asarray(render.sketch(marks, rng))


def traced(photos: Collection, seed: int, copies: int = 1) -> Collection:
    def make(number: int, rng: Generator) -> Pixels:
        return trace(photos.picture(number), rng)

    examples = [
        Example(photo.label, partial(make, number), photo.item)
        for number, photo in list(enumerate(photos.examples)) * copies
    ]
    return Collection(f"{photos.name}, traced", True, examples, photos.identity, seed)
