"""Motifs that grow, crack, scatter or radiate."""

import numpy as np
from numpy.random import Generator

from sketchtex_rt.synthetic.geometry import (
    REACH,
    Figure,
    Mark,
    Points,
    circle,
    lattice,
    polar,
    resampled,
    ripple,
    steps,
    turn,
    voronoi,
    xy,
)
from sketchtex_rt.synthetic.regular import repeated


def _coil(rng: Generator, turns: float, radius: float) -> Points:
    t = np.linspace(0.02, 1, int(40 * turns))
    angle = rng.choice([-1, 1]) * 2 * np.pi * turns * t + rng.uniform(0, 7)
    return polar(radius * t ** rng.choice([1, 1, 1.6]), angle)


def _cells(rng: Generator, fewest: float, most: float, disorder: float) -> list[Points]:
    pitch = 1 / rng.uniform(fewest, most)
    seeds = np.array([centre for centre, _, _ in lattice(pitch, pitch, 0.5)])
    seeds += rng.normal(0, disorder * pitch, seeds.shape)
    return voronoi(seeds[abs(seeds).max(axis=1) < REACH])


def spiral(rng: Generator) -> Figure:
    turns = rng.uniform(2.2, 8)
    return Figure([Mark(_coil(rng, turns, rng.uniform(0.45, 0.7)))], 0.25 / turns)


def swirls(rng: Generator) -> Figure:
    return repeated(rng, [Mark(_coil(rng, rng.uniform(1.6, 3), 1.35))], 2, 5)


def rings(rng: Generator) -> Figure:
    count, centre = rng.integers(4, 12), rng.normal(0, 0.06, 2)
    radii = np.linspace(0.6, 0.05, count)
    return Figure([Mark(circle(48) * r + centre, True) for r in radii], 0.25 / count)


def rays(rng: Generator) -> Figure:
    centre, inner = rng.normal(0, 0.1, 2), rng.uniform(0, 0.12)
    ends = circle(int(rng.integers(10, 32)))
    return Figure([Mark(np.outer([inner, 0.9], end) + centre) for end in ends], 0.025)


def web(rng: Generator) -> Figure:
    count, centre, reach = rng.integers(6, 17), rng.normal(0, 0.08, 2), rng.uniform(0.4, 0.8)
    angles = (np.arange(count + 1) + np.resize(rng.normal(0, 0.15, count), count + 1)) / count
    angles *= 2 * np.pi
    marks = [Mark(polar(np.array([0, 1.15 * reach]), angle) + centre) for angle in angles[:-1]]
    between = np.arange(6 * count + 1) / 6
    sag = 1 - rng.uniform(0.03, 0.18) * np.sin(np.pi * (between % 1))
    around = np.interp(between, np.arange(count + 1), angles)
    radii = np.linspace(0.07, reach, rng.integers(3, 14))
    return Figure(marks + [Mark(polar(r * sag, around) + centre) for r in radii], 0.007)


def cracks(rng: Generator) -> Figure:
    jag, share = ripple(rng, rng.uniform(0.002, 0.01), 7), rng.choice([1, 1, 0.8])
    marks = [
        Mark(jag(resampled(Mark(cell, True), 0.025)), True)
        for cell in _cells(rng, 2.5, 7, 0.4)
        if rng.random() < share
    ]
    return Figure(marks, 0.016)


def pebbles(rng: Generator) -> Figure:
    marks = []
    for cell in _cells(rng, 4, 8, 0.25):
        for _ in range(2):  # Cutting the corners twice rounds the cell.
            ahead = np.roll(cell, -1, axis=0)
            cell = np.stack([3 * cell + ahead, cell + 3 * ahead], axis=1).reshape(-1, 2) / 4
        marks.append(Mark(0.92 * cell + 0.08 * cell.mean(axis=0), True))
    return Figure(marks, 0.01)


def crystals(rng: Generator) -> Figure:
    marks = []
    for _ in range(rng.integers(5, 16)):
        w, h = rng.uniform(0.05, 0.11), rng.uniform(0.1, 0.3)
        angle, at = rng.normal(0, 0.7), rng.uniform(-0.4, 0.4, 2)
        body = np.array([[-w, h], [-w, -h], [0, -h - 1.3 * w], [w, -h], [w, h]])
        facet = np.array([[0, -h - 1.3 * w], [w / 4, -h + w / 3], [w / 4, h]])
        marks += [Mark(turn(body, angle) + at, True), Mark(turn(facet, angle) + at)]
    return Figure(marks, 0.006)


def bubbles(rng: Generator) -> Figure:
    centres, radii = np.full((1, 2), 9.0), np.zeros(1)
    largest, shine = rng.uniform(0.1, 0.22), rng.random() < 0.5
    marks = []
    for radius in np.geomspace(largest, 0.02, rng.integers(30, 200)):
        centre = rng.uniform(-0.55, 0.55, 2)
        if (np.hypot(*(centres - centre).T) > 0.95 * (radii + radius)).all():
            centres, radii = np.vstack([centres, centre]), np.append(radii, radius)
            marks.append(Mark(circle(20) * radius + centre, True))
            if shine and radius > 0.05:
                marks.append(Mark(polar(0.7 * radius, np.linspace(3.5, 4.5, 6)) + centre))
    return Figure(marks, 0.01)


def blotches(rng: Generator) -> Figure:
    pitch, solid = 1 / rng.uniform(3, 7), rng.random() < 0.6
    marks = [
        Mark(
            ripple(rng, 0.3, 0.3)(circle(32)) * pitch * rng.uniform(0.15, 0.4) + centre, True, solid
        )
        for at, _, _ in lattice(pitch, pitch, 0.5)
        for centre in [at + rng.normal(0, pitch / 5, 2)]
    ]
    return Figure(marks, 0.004)


def speckles(rng: Generator) -> Figure:
    centres = rng.uniform(-0.6, 0.6, (rng.integers(80, 400), 2))
    return Figure(
        [Mark(circle(5) * rng.uniform(0.002, 0.009) + c, True, True) for c in centres], 0.004
    )


def veins(rng: Generator) -> Figure:
    marks: list[Mark] = []
    spread, depth, forks = rng.uniform(0.6, 1.1), rng.integers(1, 3), rng.integers(3, 7)

    def grow(start: Points, heading: float, length: float, level: int) -> None:
        headings = heading + np.linspace(0, rng.normal(0, 0.3), 12)
        line = start + np.vstack([[0, 0], np.cumsum(polar(length / 12, headings), axis=0)])
        marks.append(Mark(line))
        for at in (
            np.linspace(1, 10, forks if level == 0 else 2).astype(int) if level < depth else ()
        ):
            for side in (-1, 1) if level == 0 else (rng.choice([-1, 1]),):
                shorter = length * rng.uniform(0.3, 0.5) * (1.2 - at / 20)
                grow(line[at], float(headings[at] + side * spread), shorter, level + 1)

    grow(xy(0.0, 0.55), -np.pi / 2, 1.05, 0)
    return Figure(marks, 0.015).turned(rng.choice([0, 0, rng.uniform(0, 7)]))


def fibres(rng: Generator) -> Figure:
    heading, disorder, length = rng.uniform(0, np.pi), rng.uniform(0.2, 1.2), rng.uniform(0.1, 0.4)
    t = np.linspace(-1, 1, 8)
    marks = [
        Mark(turn(xy(t, rng.normal(0, 0.25) * t**2) * length, rng.normal(heading, disorder)) + at)
        for at in rng.uniform(-0.55, 0.55, (int(rng.uniform(8, 20) / length), 2))
    ]
    return Figure(marks, 0.008)


def grain(rng: Generator) -> Figure:
    pitch, x = 1 / rng.uniform(8, 20), steps(0.02)
    flow = ripple(rng, rng.uniform(0.02, 0.07), 0.8)
    marks = [Mark(flow(xy(x, y + rng.normal(0, pitch / 4)))) for y in steps(pitch)]
    return Figure(marks, pitch / 2).turned(rng.choice([0, 0, np.pi / 2, rng.uniform(0, 3)]))
