"""How well an index answers labelled sketches. A file's class is its folder's name."""

import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sketchtex_rt import metrics
from sketchtex_rt._core import SketchtexError
from sketchtex_rt.image.decode import read_source
from sketchtex_rt.index.folder import image_files
from sketchtex_rt.index.index import Index
from sketchtex_rt.query import Kind
from sketchtex_rt.searching import MAX_K

Relevance = Mapping[str, Sequence[str]]
_HITS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Scores:
    queries: int
    precision: dict[int, float]  # by k
    mean_average_precision: float
    curve: list[float]  # precision at recall 0, 0.1, ... 1


@dataclass(frozen=True)
class Evaluation:
    overall: Scores
    classes: dict[str, Scores]
    unanswered: dict[str, int]  # sketches left out, by class: the gallery has nothing for them
    absent: list[str]  # answers to the other sketches that name no class of the gallery


def read_relevance(path: Path) -> Relevance:
    try:
        table = json.loads(read_source(path))
    except ValueError as error:
        raise SketchtexError(f"Cannot read {path} as JSON: {error}.") from error
    if isinstance(table, dict):
        table = {key: [value] if isinstance(value, str) else value for key, value in table.items()}
        if all(isinstance(v, list) and all(isinstance(c, str) for c in v) for v in table.values()):
            return table
    raise SketchtexError(
        f'{path} must map each class of sketch to classes of image: {{"dots": ["dotted"]}}.'
    )


def evaluate(
    index: Index,
    sketches: str | os.PathLike[str],
    relevant: Relevance | None = None,
    ks: Sequence[int] = (20, 40),
    kind: Kind = "auto",
) -> Evaluation:
    """A class that `relevant` does not list is answered by the class of the same name."""
    if not ks or min(ks) < 1:
        raise SketchtexError("k must be at least 1.")
    class_of = {item_id: path.parent.name for item_id, path in index.paths().items()}
    sizes = Counter(class_of.values())

    def answers(label: str) -> set[str]:
        return set((relevant or {}).get(label, [label])) & set(sizes)

    files = [(path, path.absolute().parent.name) for path in image_files(Path(sketches))]
    asked = [(path, label) for path, label in files if answers(label)]
    if not asked:
        raise SketchtexError(
            f"No class in {sketches} names a folder of the gallery; map them with --relevant."
        )
    depth = min(len(index), MAX_K)
    step = max(1, _HITS_AT_ONCE // depth)
    rows = []
    for first in range(0, len(asked), step):
        paths, labels = zip(*asked[first : first + step], strict=True)
        found = index.search_batch(paths, depth, kind=kind, grouped=False)
        for label, hits in zip(labels, found, strict=True):
            wanted = answers(label)
            rows.append(np.array([class_of.get(hit.id) in wanted for hit in hits]))
    flags, classes = np.stack(rows), np.array([label for _, label in asked])
    counts = np.array([sum(sizes[name] for name in answers(label)) for label in classes])
    return Evaluation(
        scores_of(flags, counts, ks),
        {
            label: scores_of(flags[classes == label], counts[classes == label], ks)
            for label in sorted({label for _, label in asked})
        },
        dict(Counter(label for _, label in files if not answers(label))),
        sorted({name for label in classes for name in (relevant or {}).get(label, ())} - {*sizes}),
    )


def scores_of(flags: metrics.Flags, answers: np.ndarray, ks: Sequence[int] = (20, 40)) -> Scores:
    return Scores(
        len(flags),
        {k: float(metrics.precision_at(flags, k).mean()) for k in ks},
        float(metrics.average_precision(flags, answers).mean()),
        metrics.precision_at_recalls(flags, answers).mean(axis=0).tolist(),
    )
