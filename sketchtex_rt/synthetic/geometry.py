"""Figures: marks on a page that spans -0.5 to 0.5, drawn out to REACH to allow for turning."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Points = NDArray[np.float64]  # [count, 2]
REACH = 0.75


@dataclass(frozen=True)
class Mark:
    points: Points
    closed: bool = False
    solid: bool = False  # a person drawing it would shade it in


@dataclass(frozen=True)
class Figure:
    marks: list[Mark]
    weight: float = 0.012  # the boldest line that a texture of it would have
    unit: list[Mark] | None = None  # what a person draws who draws the motif once

    def moved(self, move: Callable[[Points], Points]) -> "Figure":
        def apply(marks: list[Mark]) -> list[Mark]:
            return [replace(mark, points=move(mark.points)) for mark in marks]

        return Figure(apply(self.marks), self.weight, self.unit and apply(self.unit))

    def turned(self, angle: float) -> "Figure":
        return self.moved(lambda points: turn(points, angle))


def xy(x: NDArray[np.float64] | float, y: NDArray[np.float64] | float) -> Points:
    return np.stack(np.broadcast_arrays(x, y), axis=-1)


def polar(radius: NDArray[np.float64] | float, angle: NDArray[np.float64] | float) -> Points:
    return xy(radius * np.cos(angle), radius * np.sin(angle))


def circle(count: int = 28) -> Points:
    return polar(1.0, np.arange(count) * 2 * np.pi / count)


def box(width: float, height: float) -> Points:
    return np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * (width / 2, height / 2)


def turn(points: Points, angle: float) -> Points:
    cos, sin = np.cos(angle), np.sin(angle)
    return points @ np.array([[cos, sin], [-sin, cos]])


def steps(pitch: float) -> NDArray[np.float64]:
    count = int(REACH / pitch) + 1
    return np.arange(-count, count + 1, dtype=np.float64) * pitch


def lattice(across: float, down: float, stagger: float = 0) -> Iterator[tuple[Points, int, int]]:
    """Each centre, with its column and row. Odd rows shift by `stagger` of a step."""
    for row, y in enumerate(steps(down)):
        for column, x in enumerate(steps(across)):
            if np.hypot(x, y) < REACH + max(across, down):
                yield np.array([x + stagger * across * (row % 2), y]), column, row


def resampled(mark: Mark, spacing: float) -> Points:
    """The mark as an open line, with its corners kept and no gap longer than `spacing`."""
    points = np.vstack([mark.points, mark.points[:1]]) if mark.closed else mark.points
    pieces = np.ceil(np.hypot(*np.diff(points, axis=0).T) / spacing).clip(min=1)
    knots = np.concatenate([[0], np.cumsum(pieces)])
    along = np.arange(knots[-1] + 1)
    return xy(np.interp(along, knots, points[:, 0]), np.interp(along, knots, points[:, 1]))


def ripple(rng: Generator, size: float, waves: float) -> Callable[[Points], Points]:
    """A smooth random displacement of about `size`, with about `waves` swings across the page."""
    frequencies = rng.normal(0, 2 * np.pi * waves, (2, 6))
    phases, directions = rng.uniform(0, 2 * np.pi, 6), rng.normal(0, size / 1.7, (6, 2))
    return lambda points: points + np.sin(points @ frequencies + phases) @ directions


def voronoi(seeds: Points) -> list[Points]:
    """Each seed's cell, cut from a large box by the bisectors with its nearest neighbours."""
    cells = []
    for seed in seeds:
        cell = box(2 * REACH + 0.2, 2 * REACH + 0.2)
        for other in seeds[np.argsort(np.hypot(*(seeds - seed).T))[1:13]]:
            beyond = (cell - (seed + other) / 2) @ (other - seed)
            if beyond.max() <= 0:
                continue
            kept = []
            for i in range(len(cell)):
                if (beyond[i - 1] > 0) != (beyond[i] > 0):
                    share = beyond[i - 1] / (beyond[i - 1] - beyond[i])
                    kept.append(cell[i - 1] + share * (cell[i] - cell[i - 1]))
                if beyond[i] <= 0:
                    kept.append(cell[i])
            cell = np.array(kept)
        cells.append(cell)
    return cells
