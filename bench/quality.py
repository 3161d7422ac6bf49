"""Retrieval quality on the test sets, with default settings, beside plain cosine on each trunk."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from bench.workspace import KEPT, Row, Workspace
from sketchtex_export.data.public import unpacked
from sketchtex_export.recipes import RECIPES, with_their_classes
from sketchtex_export.shipping import copy_trunk
from sketchtex_rt import Index, evaluate
from sketchtex_rt.arrays import Floats
from sketchtex_rt.evaluation import Relevance, Scores, read_relevance, scores_of
from sketchtex_rt.image.decode import decode
from sketchtex_rt.image.regions import centre_crop
from sketchtex_rt.index.folder import image_files
from sketchtex_rt.model.locate import locate
from sketchtex_rt.model.manifest import MANIFEST, TRUNK, TRUNK_INT8, Manifest, fingerprint
from sketchtex_rt.model.sessions import open_session
from sketchtex_rt.model.weights import bind
from sketchtex_rt.searching import SearchOptions
from sketchtex_rt.threads import stream_map

_MODELS = ("default", "open", "large", "alexnet")
_PEER = "plain SigLIP-B"
_SUMMARY = {"default": 384, "large": 768}
_HELD_OUT = ("checks", "cracks", "web")


@dataclass(frozen=True)
class Task:
    name: str
    sketches: Path
    gallery: Path
    measure: str = "P@20"
    # The slow ones are not run on the large galleries.
    models: Sequence[str] = (*_MODELS, _PEER)
    held_out: bool = False


def _figures(scores: Sequence[Scores], measure: str) -> str:
    if measure == "mAP":
        columns = [[part.mean_average_precision for part in scores]]
    else:
        columns = [[part.precision[int(k)] for part in scores] for k in measure[2:].split("/")]
    counts = [part.queries for part in scores]
    return " / ".join(f"{np.average(column, weights=counts):.3f}" for column in columns)


@cache
def _plain_vectors(model: str, folder: Path) -> Floats:
    """The float trunk's own summary of each centre crop."""
    manifest = Manifest.read(locate(model))
    session, size = (
        open_session(bind(locate(model) / TRUNK, manifest.weights), 1),
        manifest.preparation.size,
    )

    def embed(path: Path) -> Floats:
        pixels = centre_crop(decode(path, 4 * size), size)[np.newaxis]
        return session.run(None, {"pixels": pixels})[0][0, : _SUMMARY[model]]

    vectors = np.stack(list(stream_map(embed, image_files(folder))))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _classes(folder: Path) -> np.ndarray:
    return np.array([path.parent.name for path in image_files(folder)])


def _plain_scores(task: Task, relevant: Relevance) -> list[Scores]:
    order = np.argsort(
        -_plain_vectors("large", task.sketches) @ _plain_vectors("large", task.gallery).T
    )
    ranked, asked = _classes(task.gallery)[order], _classes(task.sketches)
    flags = np.array(
        [np.isin(row, relevant.get(name, [name])) for row, name in zip(ranked, asked, strict=True)]
    )
    flags = flags[flags.any(axis=1) & (np.isin(asked, _HELD_OUT) | (not task.held_out))]
    return [scores_of(flags, flags.sum(axis=1))]


def _trained_without(workspace: Workspace, name: str) -> Path:
    """The shipped recipe, less the held-out motifs and their classes."""
    folder = KEPT / f"{name}-held-out-{fingerprint(locate(name))[:12]}"
    if not (folder / MANIFEST).exists():
        folder.mkdir(parents=True, exist_ok=True)
        copy_trunk(locate(name), folder)
        data = RECIPES[name].dataset(workspace.data, folder)
        RECIPES[name].fit(data, ~data.labelled(with_their_classes(_HELD_OUT))).write(folder)
    return folder


def _photo_queries(index: Index, folder: Path) -> Iterator[Row]:
    """Each photo, as pixels, against all the others."""
    files, classes = image_files(folder), _classes(folder)
    found = index.search_batch([decode(path, 1024) for path in files], len(files), grouped=False)
    paths = index.paths()
    ours = [
        [other.parent.name == path.parent.name for other in ranked if other.name != path.name]
        for path, ranked in zip(files, ([paths[h.id] for h in hits] for hits in found), strict=True)
    ]
    vectors = _plain_vectors("default", folder)
    plain = (
        classes[np.argsort(3 * np.eye(len(files)) - vectors @ vectors.T)[:, :-1]]
        == classes[:, None]
    )
    for name, flags in (("default", np.array(ours)), ("plain DINOv2-S", plain)):
        scores = scores_of(flags, flags.sum(axis=1))
        yield {
            "photo queries on textures/test": name,
            "P@20": scores.precision[20],
            "mAP": scores.mean_average_precision,
        }


def _across_precisions(workspace: Workspace, textures: Path, sketches: Path) -> Iterator[Row]:
    """The float trunk, which a GPU runs, stands in for one."""
    model = shutil.copytree(locate("default"), KEPT / "default-float", dirs_exist_ok=True)
    (model / TRUNK_INT8).unlink()
    indexes = {
        "int8": workspace.index(textures, locate("default")),
        "float": workspace.index(textures, model),
    }
    options = SearchOptions()
    for name, own in indexes.items():
        queries = own.searcher.encode(image_files(sketches), options)
        first, second = (
            [
                {paths[hit.id] for hit in hits}
                for hits in index.searcher.find(queries, options, None)
            ]
            for index in indexes.values()
            for paths in [index.paths()]
        )
        shared = np.mean([len(a & b) / options.k for a, b in zip(first, second, strict=True)])
        yield {
            "patterns encoded in": name,
            "recall@20 on an index of the other precision": float(shared),
        }


def run(workspace: Workspace) -> Iterator[Row]:
    data, quick = workspace.data, ("default", "open")
    patterns, textures = data / "sketches/patterns", data / "textures/test"
    all_classes, flickr = (
        unpacked(data / "textures-72px.tar.gz") / "test",
        unpacked(data / "flickr15k.tar.gz"),
    )
    tasks = (
        Task("People: motifs drawn once", data / "sketches/motifs", textures),
        Task(
            "People: spirals on paper, 47 classes",
            data / "sketches/on-paper",
            all_classes,
            models=quick,
        ),
        Task("People: objects", data / "objects/sketch", data / "objects/photo", "mAP"),
        Task("People: Flickr15k", flickr / "sketch", flickr / "photo", "mAP", quick),
        Task("Program: patterns", patterns, textures, "P@20/40"),
        Task(
            "Program: patterns held out of training",
            patterns,
            textures,
            "P@20",
            ("default", _PEER),
            True,
        ),
        Task("Program: patterns, 47 classes", patterns, all_classes, models=quick),
    )
    table = read_relevance(data / "sketches/relevant.json")

    def scores(task: Task, name: str) -> list[Scores]:
        # The data set's notes count grids only against all 47 classes.
        relevant = {**table, "grid": []} if task.gallery == textures else table
        if name == _PEER:
            return _plain_scores(task, relevant)
        model = _trained_without(workspace, name) if task.held_out else workspace.model(name)
        with workspace.index(task.gallery, model) as index:
            result = evaluate(index, task.sketches, relevant)
        return [result.classes[motif] for motif in _HELD_OUT] if task.held_out else [result.overall]

    for task in tasks:
        figures = {name: _figures(scores(task, name), task.measure) for name in task.models}
        yield {"drawn by": task.name, "measure": task.measure} | {
            n: figures.get(n) for n in (*_MODELS, _PEER)
        }
    yield from _photo_queries(workspace.index(textures, locate("default")), textures)
    yield from _across_precisions(workspace, textures, patterns)
