"""Motifs that repeat in rows or on a lattice."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from sketchtex_rt.synthetic.geometry import (
    REACH,
    Figure,
    Mark,
    Points,
    box,
    circle,
    lattice,
    polar,
    steps,
    turn,
    xy,
)


def _pitch(rng: Generator, fewest: float, most: float) -> float:
    return float(1 / np.exp(rng.uniform(np.log(fewest), np.log(most))))


def _rows(rng: Generator, line: Points, pitch: float) -> Figure:
    marks = [Mark(line + xy(0, y)) for y in steps(pitch)]
    unit = [Mark(line[abs(line[:, 0]) <= rng.uniform(0.35, REACH)])]
    return Figure(marks, 0.55 * pitch, unit).turned(rng.choice([0, 0, 0, np.pi / 2]))


def _ruled(pitch: float, angle: float) -> list[Mark]:
    return [Mark(turn(np.array([[-REACH, y], [REACH, y]]), angle)) for y in steps(pitch)]


def repeated(rng: Generator, unit: list[Mark], fewest: float = 3, most: float = 8) -> Figure:
    """A unit of radius 1, on a lattice or tossed about."""
    pitch, tossed = _pitch(rng, fewest, most), rng.random() < 0.35
    radius = pitch * rng.uniform(0.22, 0.4 if tossed else 0.46)
    marks = []
    for centre, _, _ in lattice(pitch, pitch, rng.choice([0, 0.5])):
        shift = centre + tossed * rng.uniform(-0.15, 0.15, 2) * pitch
        angle, scale = tossed * rng.normal(), radius * (1 + tossed * rng.uniform(-0.25, 0.1))
        marks += [Mark(turn(m.points, angle) * scale + shift, m.closed, m.solid) for m in unit]
    return Figure(marks, 0.2 * radius, [Mark(m.points * 0.4, m.closed, m.solid) for m in unit])


def stripes(rng: Generator) -> Figure:
    pitch = _pitch(rng, 4, 20)
    marks = _ruled(pitch, rng.choice([0, np.pi / 2, np.pi / 2, rng.uniform(0, np.pi)]))
    middle = len(marks) // 2
    return Figure(marks, 0.6 * pitch, marks[middle : middle + rng.integers(1, 4)])


def zigzag(rng: Generator) -> Figure:
    half = _pitch(rng, 5, 16)
    x, height = steps(half), half * np.exp(rng.uniform(-0.6, 0.8))
    teeth = xy(x, height * (np.arange(len(x)) % 2 - 0.5))
    figure = _rows(rng, teeth, max(0.07, height * rng.uniform(0.6, 1.6)))
    # Drawn once and quickly, the teeth come out uneven, tall, and often leaning.
    count = rng.integers(4, 14)
    along = np.cumsum(rng.uniform(0.6, 1.4, count)) / count - 0.5
    across = (np.arange(count) % 2 - 0.5) * rng.uniform(0.7, 1.3, count) * rng.uniform(0.12, 0.6)
    unit = turn(xy(along + rng.normal(0, 0.3) * across, across), rng.choice([0, 0, 1.57, 0.6]))
    return Figure(figure.marks, figure.weight * half / np.hypot(half, height), [Mark(unit)])


def waves(rng: Generator) -> Figure:
    length, x = _pitch(rng, 2, 7), steps(0.008)
    line = xy(x, length * rng.uniform(0.1, 0.3) * np.sin(2 * np.pi * x / length))
    return _rows(rng, line, _pitch(rng, 5, 14))


def loops(rng: Generator) -> Figure:
    length = _pitch(rng, 4, 9)
    x = steps(length / 16)
    line = xy(x, 0) + polar(0.45 * length, 2 * np.pi * x / length)
    return _rows(rng, line, length * rng.uniform(1.1, 1.6))


def meander(rng: Generator) -> Figure:
    size = _pitch(rng, 3, 6)
    key = np.array([[0, 4], [0, 0], [4, 0], [4, 3], [2, 3], [2, 2], [3, 2], [3, 1], [1, 1], [1, 4]])
    line = np.vstack([key * size / 5 + xy(x, 0) for x in steps(size)])
    figure = _rows(rng, line, size * rng.uniform(1, 1.4))
    return Figure(figure.marks, size / 9, figure.unit)


def grid(rng: Generator) -> Figure:
    pitch = _pitch(rng, 4, 14)
    return Figure(_ruled(pitch, 0) + _ruled(pitch * rng.uniform(0.85, 1.2), np.pi / 2), pitch / 4)


def diamonds(rng: Generator) -> Figure:
    pitch, angle = _pitch(rng, 4, 10), rng.uniform(0.8, 1.1)
    unit = [Mark(circle(4) * (0.3, 0.45), True)]
    return Figure(_ruled(pitch, angle) + _ruled(pitch, -angle), pitch / 4, unit)


def crosshatch(rng: Generator) -> Figure:
    pitch, first = _pitch(rng, 9, 22), rng.uniform(0, np.pi)
    marks = [
        Mark(mark.points * rng.uniform(0.5, 1, (2, 1)) + rng.normal(0, pitch / 2, (2, 2)))
        for angle in (first, first + rng.uniform(0.9, 1.6))
        for mark in _ruled(pitch, angle)
    ]
    return Figure(marks, pitch / 5)


def plaid(rng: Generator) -> Figure:
    pitch, count = _pitch(rng, 2.5, 5), rng.integers(2, 4)
    marks = [
        Mark(mark.points + i * pitch / 8)
        for angle in (0, np.pi / 2)
        for mark in _ruled(pitch, angle)
        for i in range(count)
    ]
    return Figure(marks, pitch / 9)


def checks(rng: Generator) -> Figure:
    pitch = _pitch(rng, 3, 11)
    marks = [
        Mark(box(pitch, pitch) + centre, True, True)
        for centre, column, row in lattice(pitch, pitch)
        if (column + row) % 2
    ]
    return Figure(marks, 0.004).turned(rng.choice([0, 0, 0, 0, np.pi / 4]))


def triangles(rng: Generator) -> Figure:
    pitch, solid = _pitch(rng, 3, 8), rng.random() < 0.4
    shape = turn(circle(3), -np.pi / 2)
    centres = lattice(pitch, pitch * 0.866, 0.5)
    marks = [Mark(shape * pitch / 3**0.5 + centre, True, solid) for centre, _, _ in centres]
    return Figure(marks, pitch / 12, [Mark(shape * 0.4, True)])


def honeycomb(rng: Generator) -> Figure:
    pitch, gap = _pitch(rng, 3, 10), rng.choice([1, 1, 0.85])
    shape = turn(circle(6), np.pi / 6)
    centres = lattice(pitch, pitch * 0.866, 0.5)
    marks = [Mark(shape * gap * pitch / 3**0.5 + centre, True) for centre, _, _ in centres]
    return Figure(marks, pitch / 6, [Mark(shape * 0.4, True)]).turned(rng.choice([0, np.pi / 2]))


def bricks(rng: Generator) -> Figure:
    height = _pitch(rng, 5, 13)
    width = height * rng.uniform(1.8, 3.2)
    marks = [Mark(box(width, height) + at, True) for at, _, _ in lattice(width, height, 0.5)]
    return Figure(marks, height / 5)


def herringbone(rng: Generator) -> Figure:
    side, length = _pitch(rng, 9, 20), int(rng.integers(3, 5))
    marks = []
    for centre, column, row in lattice(side, side):
        phase = (column - row) % (2 * length)
        if phase == 0:
            marks.append(
                Mark(box(length, 1) * side + centre + xy((length - 1) * side / 2, 0), True)
            )
        elif phase == 2 * length - 1:
            marks.append(
                Mark(box(1, length) * side + centre + xy(0, (length - 1) * side / 2), True)
            )
    return Figure(marks, side / 6).turned(np.pi / 4)


def weave(rng: Generator) -> Figure:
    pitch, strands = _pitch(rng, 4, 9), int(rng.integers(1, 4))
    width = pitch * (0.7 if strands == 1 else 1 / strands)
    strand = box(2 * pitch - strands * width, width)
    marks = [
        Mark(
            turn(strand + xy(0, (i - (strands - 1) / 2) * width), (x + y) % 2 * np.pi / 2) + at,
            True,
        )
        for at, x, y in lattice(pitch, pitch)
        for i in range(strands)
    ]
    return Figure(marks, width / 6)


def scales(rng: Generator) -> Figure:
    pitch, depth = _pitch(rng, 4, 11), rng.uniform(0.9, 1.4)
    arc = polar(0.5, np.linspace(0, np.pi, 12)) * (1, depth)
    marks = [Mark(arc * pitch + at) for at, _, _ in lattice(pitch, pitch * depth / 2, 0.5)]
    return Figure(marks, pitch / 7).turned(rng.choice([0, 0, np.pi, np.pi / 2]))


def _leaf() -> Points:
    t = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    return xy(np.cos(t), 0.42 * np.sin(t) * abs(np.sin(t)) ** 0.7)


def _plaits(rng: Generator, size: float, pitch: float) -> Figure:
    marks = [
        Mark(turn(_leaf() * size, side * 0.9) + at + xy(side * 0.55, side * 0.2) * size, True)
        for at, _, _ in lattice(pitch, size * 1.15)
        for side in (-1, 1)
    ]
    return Figure(marks, size / 6).turned(rng.choice([0, np.pi]))


def knit(rng: Generator) -> Figure:
    size = _pitch(rng, 12, 22)
    return _plaits(rng, size, 2.4 * size)


def braid(rng: Generator) -> Figure:
    size = _pitch(rng, 6, 11)
    return _plaits(rng, size, size * rng.choice([3.5, 5, 20])).turned(rng.choice([0, 0.6, 1.57]))


def dots(rng: Generator) -> Figure:
    solid = rng.random() < 0.35
    figure = repeated(rng, [Mark(circle(14) * rng.uniform(0.5, 1), True, solid)], 3, 12)
    # A circle drawn by hand stops short or overshoots.
    angle = np.linspace(0, rng.uniform(5.9, 7), 40) + rng.uniform(0, 7)
    ring = polar(np.linspace(0.4, rng.uniform(0.36, 0.44), 40), angle) * (1, rng.uniform(0.8, 1.2))
    return Figure(figure.marks, figure.weight, [Mark(ring)])


def _emblem(outline: Callable[[Generator], list[Points]]) -> Callable[[Generator], Figure]:
    def motif(rng: Generator) -> Figure:
        solid = rng.random() < 0.12
        return repeated(rng, [Mark(points, True, solid) for points in outline(rng)])

    return motif


def _star(rng: Generator) -> list[Points]:
    corners = 2 * int(rng.choice([5, 5, 5, 4, 6]))
    radii = np.resize([1, rng.uniform(0.35, 0.5)], (corners, 1))
    return [turn(circle(corners) * radii, -np.pi / 2)]


def _flower(rng: Generator) -> list[Points]:
    t, petals = np.linspace(0, 2 * np.pi, 72), rng.integers(5, 9)
    return [polar(0.3 + 0.7 * abs(np.sin(petals * t / 2)) ** 0.6, t), circle(10) * 0.25]


def _heart(_: Generator) -> list[Points]:
    t = np.linspace(0, 2 * np.pi, 36)
    return [xy(np.sin(t) ** 3, (5 * np.cos(2 * t) + 2 * np.cos(3 * t) - 13 * np.cos(t)) / 16)]


def _paisley(rng: Generator) -> list[Points]:
    t = np.linspace(0, 2 * np.pi, 36)
    drop = xy(0.7 * np.sin(t) * np.sin(t / 2) ** 1.5, -np.cos(t))
    drop[:, 0] += rng.uniform(0.5, 0.9) * np.minimum(drop[:, 1], 0) ** 2
    return [drop, drop * 0.6 + (0, 0.15), circle(8) * 0.13 + (0, 0.35)]


def _cross(rng: Generator) -> list[Points]:
    half = rng.uniform(0.1, 0.35)
    arm = np.array([[1, -half], [1, half], [half, half]])
    return [np.vstack([turn(arm, quarter * np.pi / 2) for quarter in range(4)])]


stars, flowers, hearts = _emblem(_star), _emblem(_flower), _emblem(_heart)
paisley, crosses = _emblem(_paisley), _emblem(_cross)
squares = _emblem(lambda _: [box(1.6, 1.6)])
leaves = _emblem(lambda _: [turn(shape, -0.8) for shape in (_leaf(), xy(np.array([-1.2, 0.8]), 0))])
