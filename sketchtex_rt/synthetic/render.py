"""A figure, as a coloured material or as a person's sketch."""

import colorsys
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter

from sketchtex_rt.arrays import Floats
from sketchtex_rt.synthetic.geometry import Figure, Mark, Points, resampled, ripple, xy

Colour = tuple[int, int, int]


def _flat(points: Points, size: int) -> list[float]:
    return ((points + 0.5) * size).ravel().tolist()


def _colour(rng: Generator, hue: float, lightness: float) -> Colour:
    red, green, blue = colorsys.hls_to_rgb(hue % 1, lightness, rng.uniform(0, 0.8))
    return round(255 * red), round(255 * green), round(255 * blue)


def _noise(rng: Generator, size: int, across: int, down: int) -> Floats:
    coarse = Image.fromarray(rng.standard_normal((down, across), dtype=np.float32))
    return np.asarray(coarse.resize((size, size), Image.Resampling.BICUBIC))


def _in_view(marks: Sequence[Mark]) -> list[Mark]:
    return [
        mark
        for mark in marks
        if len(mark.points) > 1
        and mark.points.min(0).max() < 0.55
        and mark.points.max(0).min() > -0.55
    ]


def texture(figure: Figure, rng: Generator, size: int = 256) -> Image.Image:
    """Printed, woven or carved; seen a little askew, under uneven light."""
    skew, bend = (
        rng.normal(0, 0.15, 2) * (rng.random() < 0.5),
        ripple(rng, rng.uniform(0, 0.008), 1),
    )
    figure = figure.turned(rng.normal(0, 0.06)).moved(lambda p: bend(p / (1 + p @ skew)[:, None]))
    hue, hue_step, dark = rng.random(), rng.choice([0.02, 0.1, 0.4]), rng.random() < 0.45
    ground = _colour(rng, hue, rng.uniform(0.08, 0.35) if dark else rng.uniform(0.62, 0.95))
    inks = [
        _colour(
            rng,
            hue + hue_step * (i + 1),
            rng.uniform(0.55, 0.92) if dark else rng.uniform(0.1, 0.45),
        )
        for i in range(rng.choice([1, 1, 2, 4]))
    ]
    canvas = Image.new("RGB", (2 * size, 2 * size), ground)
    pen = ImageDraw.Draw(canvas)
    width, filled = (
        max(2, round(2 * size * figure.weight * rng.uniform(0.35, 1))),
        rng.random() < 0.7,
    )
    for number, mark in enumerate(_in_view(figure.marks)):
        ink = inks[number % len(inks)]
        if mark.closed and (filled or mark.solid):
            shade = rng.uniform(0.85, 1.1)
            pen.polygon(_flat(mark.points, 2 * size), tuple(int(shade * c) for c in ink))
            ink = ground
        points = np.vstack([mark.points, mark.points[:1]]) if mark.closed else mark.points
        pen.line(_flat(points, 2 * size), ink, width, "curve" if width > 5 else None)
    canvas = canvas.reduce(2)

    light = 1 + rng.uniform(0, 0.1) * _noise(rng, size, 3, 3)
    for across, down in ((16, 16), (size // 2, size // 2), (8, size // 2), (size // 2, 8)):
        light += rng.choice([0, rng.uniform(0.02, 0.08)]) * _noise(rng, size, across, down)
    if rng.random() < 0.5:
        blur = ImageFilter.GaussianBlur(size * rng.uniform(0.004, 0.015))
        relief = np.gradient(np.asarray(canvas.convert("L").filter(blur), np.float32))
        slope = relief[0] * rng.normal() + relief[1] * rng.normal()
        light += rng.uniform(0.08, 0.25) * slope / (slope.std() + 1e-3)
    return Image.fromarray((np.asarray(canvas) * light[..., None]).clip(0, 255).astype(np.uint8))


def _shading(outline: Points, rng: Generator, spacing: float) -> Points:
    """A scribble from side to side that fills a convex outline."""
    direction = xy(*np.sin(rng.uniform(0, 1) + np.array([np.pi / 2, 0])))
    depth = outline @ direction
    halves = np.split(
        np.roll(np.arange(len(depth)), -depth.argmin()),
        [(depth.argmax() - depth.argmin()) % len(depth) + 1],
    )
    sides = [half if len(half) else halves[0] for half in halves]
    levels = np.arange(depth.min(), depth.max() + spacing, spacing)
    return outline[
        [sides[i % 2][abs(depth[sides[i % 2]] - at).argmin()] for i, at in enumerate(levels)]
    ]


def sketch(marks: Sequence[Mark], rng: Generator, size: int = 384) -> Image.Image:
    """Black on white, by an unsteady hand."""
    care = rng.uniform(0.25, 1.3)
    drift, tremor = ripple(rng, 0.012 * care, 0.9), ripple(rng, 0.002 * care, 7)
    width = max(1, round(2 * size * np.exp(rng.uniform(np.log(0.003), np.log(0.016)))))
    scribble = rng.choice([0, rng.uniform(0.004, 0.014)])
    page = Image.new("L", (2 * size, 2 * size), 255)
    pen = ImageDraw.Draw(page)
    for mark in _in_view(marks):
        points = resampled(mark, 0.012)
        extent = min(0.25, float(np.ptp(points, axis=0).max()))
        points = tremor(drift(points + rng.normal(0, 0.015 * care * extent, 2)))
        pen.line(_flat(points, 2 * size), 0, width)
        if mark.solid and scribble:
            pen.line(_flat(_shading(points, rng, scribble), 2 * size), 0, width)
        elif mark.solid:
            pen.polygon(_flat(points, 2 * size), 0)
    return page.reduce(2)


def sketch_of(figure: Figure, rng: Generator, once: bool = False) -> Image.Image:
    """The pattern over a page or a part of one; or, if `once` and it has one, its unit alone."""
    if once and figure.unit:
        return sketch([Mark(m.points * 0.7, m.closed, m.solid) for m in figure.unit], rng)
    marks = figure.turned(rng.normal(0, 0.04)).marks
    if rng.random() < 0.3:
        # Many people stop after a few repeats, and finish each shape that they start.
        reach = rng.uniform(0.25, 0.45)
        near = [mark for mark in marks if abs(mark.points.mean(axis=0)).max() < reach]
        marks = near if len(near) > 3 else marks
    return sketch(marks, rng)
