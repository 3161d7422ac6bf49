"""A data set, divided for training and testing."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sketchtex_export.data.examples import Collection, from_files
from sketchtex_export.data.tables import read_matrix
from sketchtex_export.data.tracing import traced
from sketchtex_export.data.user import Labelled, class_photos, photos_and_sketches
from sketchtex_export.fitting import FEWEST_PHOTOS, MOST_SPARSE_PHOTOS
from sketchtex_export.training.dataset import Judgements
from sketchtex_rt import SketchtexError
from sketchtex_rt.evaluation import Relevance

TRAIN_PHOTOS, TRAIN_SKETCHES = "training photos", "training sketches"
TEST_PHOTOS, TEST_SKETCHES, QUERIES = "test photos", "test sketches", "other sketches"
_MOST_PICTURES = 3 * MOST_SPARSE_PHOTOS

Part = tuple[Labelled, Labelled]  # photos, and any sketches of them


@dataclass(frozen=True)
class Splits:
    """A training example's label is in `judgements`: its class, or with a matrix its item."""

    collections: list[Collection]
    judgements: Judgements
    classes: Mapping[str, Sequence[str]]  # by collection, for each example
    answers: Relevance  # for each class of sketch, the classes of photo that it should find


def halves(photos: Labelled, sketches: Labelled, seed: int) -> tuple[Part, Part]:
    """Each class is divided evenly, and so are the photos that have sketches."""
    drawn = {item for _, _, item in sketches}
    shuffled = [photos[at] for at in np.random.default_rng(seed).permutation(len(photos))]
    order = [item for _, _, item in sorted(shuffled, key=lambda file: (file[1], file[2] in drawn))]

    def part(items: set[str]) -> Part:
        return [f for f in photos if f[2] in items], [f for f in sketches if f[2] in items]

    return part({*order[::2]}), part({*order[1::2]})


def read_parts(folder: Path, test: Path | None, drawn: Path | None, seed: int) -> tuple[Part, Part]:
    first = photos_and_sketches(folder, drawn)
    if test is None:
        return halves(*first, seed)
    second = photos_and_sketches(test)
    if {path.resolve() for path, _, _ in first[0]} & {path.resolve() for path, _, _ in second[0]}:
        raise SketchtexError(f"{folder} and {test} share photos; test on others than you train on.")
    return first, second


def _collections(part: Part, names: tuple[str, str], seed: int) -> list[Collection]:
    photos, sketches = part
    if min(len(photos), len(sketches or photos)) < FEWEST_PHOTOS:
        raise SketchtexError(
            f"There are {len(photos)} {names[0]} and {len(sketches or photos)} {names[1]}; the "
            f"baselines need {FEWEST_PHOTOS} or more of each."
        )
    found = from_files(names[0], False, photos)
    if sketches:
        return [found, from_files(names[1], True, sketches)]
    logging.getLogger("sketchtex").info("The %s are traced from their photos.", names[1])
    return [found, replace(traced(found, seed), name=names[1])]


def splits_of(
    train: Part,
    test: Part,
    matrix: Path | None = None,
    queries: Path | None = None,
    relevant: Relevance | None = None,
    seed: int = 0,
) -> Splits:
    """`queries` holds more sketches to test with, in folders by class; they depict no one photo."""
    answers = {label: [label] for _, label, _ in test[0]}
    others = []
    for path, label, _ in class_photos(queries) if queries else []:
        if found := [name for name in (relevant or {}).get(label, [label]) if name in answers]:
            others.append((path, f"{QUERIES}/{label}", ""))
            answers[others[-1][1]] = found
    if queries and not others:
        raise SketchtexError(
            f"No class in {queries} names a class of the test photos; map them with --relevant."
        )
    if (count := sum(map(len, (*train, *test, others)))) > _MOST_PICTURES:
        raise SketchtexError(f"The baselines take up to {_MOST_PICTURES:,} files, not {count:,}.")
    collections = _collections(train, (TRAIN_PHOTOS, TRAIN_SKETCHES), seed)
    collections += _collections(test, (TEST_PHOTOS, TEST_SKETCHES), seed)
    collections += [from_files(QUERIES, True, others)] if others else []
    classes = {c.name: [example.label for example in c.examples] for c in collections}
    if matrix is None:
        labels = sorted({label for own in classes.values() for label in own})
        if len({*classes[TRAIN_PHOTOS]}) < 2:
            raise SketchtexError(
                "The photos have one class; sort them into subfolders, or give --matrix."
            )
        return Splits(collections, Judgements(labels), classes, answers)

    # Photos that the matrix leaves out share one more label, of which nothing is known.
    judged = read_matrix(matrix, [item for _, _, item in (*train[0], *test[0])])
    assert judged.matrix is not None
    known = {*judged.labels}
    collections = [
        replace(c, examples=[replace(e, label=e.item * (e.item in known)) for e in c.examples])
        for c in collections
    ]
    padded = np.pad(judged.matrix, (0, 1), constant_values=np.nan)
    return Splits(collections, Judgements([*judged.labels, ""], padded), classes, answers)
