"""Procedural textures with their sketches, and prints made from people's doodles."""

import gzip
import json
from collections.abc import Callable, Container
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from sketchtex_export.data.examples import Collection, Example, identity_of
from sketchtex_rt.arrays import Pixels
from sketchtex_rt.synthetic import render
from sketchtex_rt.synthetic.geometry import Figure, Mark
from sketchtex_rt.synthetic.motifs import MOTIFS, Motif
from sketchtex_rt.synthetic.regular import repeated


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


def motif_collections(each: int, seed: int) -> list[Collection]:
    motifs = list(MOTIFS.items())
    with_unit = [(name, motif) for name, motif in motifs if motif(np.random.default_rng(0)).unit]
    return [
        _collection("motif textures", _texture, motifs * each, seed),
        _collection("motif sketches", _sketch, motifs * each, seed),
        _collection(
            "motifs drawn once", partial(_sketch, once=True), with_unit * (each // 2), seed
        ),
    ]


def _unit(strokes: list[list[list[float]]]) -> list[Mark]:
    lines = [np.array(stroke[:2], np.float64).T for stroke in strokes]
    points = np.vstack(lines)
    centre, radius = (points.min(0) + points.max(0)) / 2, max(1, np.ptp(points, axis=0).max()) / 2
    units = [(line - centre) / radius for line in lines]
    return [Mark(unit, closed=bool(np.hypot(*(unit[0] - unit[-1])) < 0.15)) for unit in units]


def _print(unit: list[Mark], rng: Generator) -> Figure:
    figure = repeated(rng, unit, fewest=1.8, most=3.5)
    return replace(figure, weight=figure.weight / 2)


def doodle_collections(file: Path, left_out: Container[str], seed: int) -> list[Collection]:
    """From Quick, Draw! records: some of each word's doodles become prints, the rest sketches."""
    with gzip.open(file) as lines:
        records = [record for record in map(json.loads, lines) if record["word"] not in left_out]
    records.sort(key=lambda record: record["word"])
    motifs: list[tuple[str, Motif]] = [
        (record["word"], partial(_print, _unit(record["drawing"]))) for record in records
    ]
    drawn = [motif for number, motif in enumerate(motifs) if number % 3]
    return [
        _collection("doodle prints", _texture, motifs[::3], seed, file),
        _collection("doodles", partial(_sketch, once=True), drawn, seed, file),
    ]
