"""Procedural textures with their sketches, and prints made from people's doodles."""

import gzip
import json
from collections.abc import Callable, Container
from dataclasses import replace
from functools import partial
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.random import Generator

from sketchtex_export.data.examples import Collection, Example, identity_of
from sketchtex_rt.arrays import Pixels
from sketchtex_rt.synthetic import render
from sketchtex_rt.synthetic.geometry import Figure, Mark, resampled, ripple, turn
from sketchtex_rt.synthetic.motifs import MOTIFS, Motif
from sketchtex_rt.synthetic.regular import repeated

Strokes = list[list[list[float]]]  # each is its xs and its ys
LOOSE_MOTIFS, LOOSE_PIECES, FRAGMENTS = "loose motifs", "loose pieces", "fragments"
_LOOSE_EACH, _PIECES_EACH = 120, 60


def _texture(motif: Motif, rng: Generator) -> Pixels:
    return np.asarray(render.texture(motif(rng), rng))


def _sketch(motif: Motif, rng: Generator, once: bool = False) -> Pixels:
    return np.asarray(render.sketch_of(motif(rng), rng, once))


def _collection(
    name: str,
    make: Callable[[Motif, Generator], Pixels],
    motifs: list[tuple[str, Motif]],
    seed: int,
    *data: Path,
) -> Collection:
    examples = [Example(label, partial(make, motif)) for label, motif in motifs]
    return Collection(name, make is not _texture, examples, identity_of(*data), seed)


def _with_unit() -> list[tuple[str, Motif]]:
    return [(name, motif) for name, motif in MOTIFS.items() if motif(np.random.default_rng(0)).unit]


def motif_collections(each: int, seed: int) -> list[Collection]:
    motifs = list(MOTIFS.items())
    return [
        _collection("motif textures", _texture, motifs * each, seed),
        _collection("motif sketches", _sketch, motifs * each, seed),
        _collection(
            "motifs drawn once", partial(_sketch, once=True), _with_unit() * (each // 2), seed
        ),
    ]


def _unit(strokes: Strokes) -> list[Mark]:
    lines = [np.array(stroke[:2], np.float64).T for stroke in strokes]
    points = np.vstack(lines)
    centre, radius = (points.min(0) + points.max(0)) / 2, max(1, np.ptp(points, axis=0).max()) / 2
    units = [(line - centre) / radius for line in lines]
    return [Mark(unit, closed=bool(np.hypot(*(unit[0] - unit[-1])) < 0.15)) for unit in units]


def _print(unit: list[Mark], rng: Generator) -> Figure:
    figure = repeated(rng, unit, fewest=1.8, most=3.5)
    return replace(figure, weight=figure.weight / 2)


def _doodles(file: Path, left_out: Container[str]) -> list[tuple[str, Strokes]]:
    """Quick, Draw! records, by word."""
    with gzip.open(file) as lines:
        records = [(record["word"], record["drawing"]) for record in map(json.loads, lines)]
    return sorted((record for record in records if record[0] not in left_out), key=itemgetter(0))


def doodle_collections(file: Path, left_out: Container[str], seed: int) -> list[Collection]:
    """Some of each word's doodles become prints, and the rest sketches."""
    motifs: list[tuple[str, Motif]] = [
        (word, partial(_print, _unit(strokes))) for word, strokes in _doodles(file, left_out)
    ]
    drawn = [motif for number, motif in enumerate(motifs) if number % 3]
    return [
        _collection("doodle prints", _texture, motifs[::3], seed, file),
        _collection("doodles", partial(_sketch, once=True), drawn, seed, file),
    ]


def _loosely(marks: list[Mark], rng: Generator) -> Pixels:
    """Bent, stretched and perhaps turned, as a quick hand draws a shape."""
    bend, stretch = ripple(rng, rng.uniform(0, 0.05), 0.7), np.exp(rng.normal(0, 0.2, 2))
    angle = rng.choice([0, rng.uniform(0, 2 * np.pi)])
    lines = [turn(bend(resampled(mark, 0.05)) * stretch, angle) for mark in marks]
    points = np.vstack(lines)
    centre, extent = (points.min(0) + points.max(0)) / 2, max(np.ptp(points, axis=0).max(), 1e-6)
    scale = rng.uniform(0.4, 0.9) / extent
    fitted = [
        Mark((line - centre) * scale, mark.closed and mark.solid, mark.solid)
        for line, mark in zip(lines, marks, strict=True)
    ]
    return np.asarray(render.sketch(fitted, rng))


def _loose_unit(motif: Motif, rng: Generator) -> Pixels:
    return _loosely(motif(rng).unit or [], rng)


def _loose_piece(motif: Motif, rng: Generator) -> Pixels:
    """The few marks nearest the middle of the pattern."""
    marks = sorted(motif(rng).marks, key=lambda mark: np.hypot(*mark.points.T).mean())
    return _loosely(marks[: rng.integers(1, 7)], rng)


def _fragment(strokes: Strokes, rng: Generator) -> Pixels:
    lengths = np.array([len(stroke[0]) for stroke in strokes])
    first, count = rng.choice(len(strokes), p=lengths / lengths.sum()), rng.choice([1, 1, 2, 3, 99])
    unit = _unit(strokes[first : first + count])
    return _loosely([replace(mark, points=mark.points / 2) for mark in unit], rng)


def simple_shapes(file: Path, left_out: Container[str], seed: int) -> list[Collection]:
    """Motifs and pieces of patterns drawn loosely, and a few strokes from each doodle."""
    fragments = [
        Example(word, partial(_fragment, strokes)) for word, strokes in _doodles(file, left_out)
    ]
    return [
        _collection(LOOSE_MOTIFS, _loose_unit, _with_unit() * _LOOSE_EACH, seed),
        _collection(LOOSE_PIECES, _loose_piece, list(MOTIFS.items()) * _PIECES_EACH, seed),
        Collection(FRAGMENTS, True, fragments, identity_of(file), seed),
    ]
