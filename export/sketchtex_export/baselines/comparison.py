"""Runs every method on one data set."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA

from sketchtex_export.baselines import autoencoder, classifiers
from sketchtex_export.baselines.descriptors import describe
from sketchtex_export.baselines.layerwise import LayerWise
from sketchtex_export.baselines.pcanet import PcaNet
from sketchtex_export.baselines.splits import (
    QUERIES,
    TEST_PHOTOS,
    TEST_SKETCHES,
    TRAIN_PHOTOS,
    TRAIN_SKETCHES,
    Splits,
)
from sketchtex_export.training.dataset import Rows
from sketchtex_rt import Model, metrics
from sketchtex_rt.arrays import Floats

PAIRS = (("LBP", "PCANet"), ("LBP", "AlexNet"), ("Gabor", "PCANet"), ("Gabor", "AlexNet"))
_TOPS = (20, 40)
_AXES = 48  # for each kind of feature, so that the predictor's input has the paper's 192 values
_log = logging.getLogger("sketchtex")


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    rows: dict[str, dict[str, float]]  # by row, then by method


class Comparison:
    """Features are kept by kind, then by collection, with a row for each usable picture."""

    def __init__(self, splits: Splits, alexnet: Model, ours: Model, seed: int = 0) -> None:
        self._answers, self._seed = splits.answers, seed
        self._paper, self._ours = LayerWise(alexnet, splits), LayerWise(ours, splits)
        self._our_name = ours.manifest.name
        self._rows: dict[LayerWise, dict[str, Rows]] = {self._paper: {}, self._ours: {}}
        self._described, self._classes, self._items = {}, {}, {}
        for collection in splits.collections:
            name = collection.name
            usable = (own.data.number[own.data.source == name] for own in self._rows)
            numbers = reduce(np.intersect1d, usable)
            for model, rows in self._rows.items():
                chosen = (model.data.source == name) & np.isin(model.data.number, numbers)
                rows[name] = np.flatnonzero(chosen)
            self._described[name] = describe(collection, numbers, alexnet)
            self._classes[name] = np.array(splits.classes[name])[numbers]
            self._items[name] = self._paper.data.item[self._rows[self._paper][name]]
        described = self._described.items()
        pcanet = PcaNet(
            np.vstack([self._described[n].grey for n in (TRAIN_PHOTOS, TRAIN_SKETCHES)])
        )
        self._features = {
            "Gabor": {name: own.gabor for name, own in described},
            "LBP": {name: own.lbp for name, own in described},
            "PCANet": {name: pcanet(own.grey) for name, own in described},
            "AlexNet": {name: own.alexnet for name, own in described},
        }
        self._asked = [name for name in (TEST_SKETCHES, QUERIES) if name in self._described]
        place = {item: at for at, item in enumerate(self._items[TEST_PHOTOS])}
        self._drawn = np.flatnonzero(np.isin(self._items[TEST_SKETCHES], list(place)))
        self._depicted = np.array([place[item] for item in self._items[TEST_SKETCHES][self._drawn]])

    def counts(self) -> dict[str, int]:
        counts = {name: len(classes) for name, classes in self._classes.items()}
        return counts | {"test photos with a sketch": len({*self._depicted})}

    def _correlation(self, sketches: np.ndarray, photos: np.ndarray) -> float:
        """Each has a value for every pair of matched sketches. Two of one photo do not count."""
        apart = pdist(self._depicted[:, None]) > 0
        a, b = sketches[apart], photos[apart]
        return float(np.corrcoef(a, b)[0, 1]) if len(a) and a.std() and b.std() else np.nan

    def tables(self) -> Iterator[Table]:
        steps = [self._correlations, self._compressions, self._precisions, self._classifications]
        if (
            not {*self._classes[TEST_PHOTOS]} & {*self._classes[TRAIN_PHOTOS]}
            or len({*self._classes[TRAIN_SKETCHES]}) < 2
        ):
            _log.warning("Precision and classification need photos in folders by class.")
            steps = steps[:2]
        for number, step in enumerate(steps, 1):
            _log.info("Table %d of %d.", number, len(steps))
            torch.manual_seed(self._seed)
            yield step()

    def _our_cosines(self) -> list[np.ndarray]:
        rows = self._rows[self._ours]
        matched = rows[TEST_SKETCHES][self._drawn], rows[TEST_PHOTOS][self._depicted]
        return [squareform(self._ours.similarities(own), checks=False) for own in matched]

    def _matched(self, features: dict[str, Floats]) -> list[Floats]:
        return [features[TEST_SKETCHES][self._drawn], features[TEST_PHOTOS][self._depicted]]

    def _correlations(self) -> Table:
        row = {
            kind: self._correlation(
                *(np.nan_to_num(pdist(own, "cosine")) for own in self._matched(features))
            )
            for kind, features in self._features.items()
        }
        row[self._our_name] = self._correlation(*self._our_cosines())
        title = "Correlation of sketch-to-sketch with photo-to-photo cosines"
        return Table("correlation", title, {"correlation": row})

    def _centred(self, kind: str, axes: int | None = None) -> dict[str, Floats]:
        """On the mean training sketch or photo, to a total variance of 1; perhaps on a few axes."""
        features, found = self._features[kind], {}
        for name, values in features.items():
            train = features[
                TRAIN_PHOTOS if name in (TRAIN_PHOTOS, TEST_PHOTOS) else TRAIN_SKETCHES
            ]
            centre = train.mean(axis=0)
            train, values = train - centre, values - centre
            if axes:
                main = PCA(min(axes, *train.shape), random_state=0).fit(train)
                # Halfway to whitening: the first axes must not drown the rest.
                scale = (main.explained_variance_ + 1e-12) ** -0.25
                train, values = (main.transform(own) * scale for own in (train, values))
            found[name] = (values / np.sqrt(train.var(axis=0).sum() + 1e-12)).astype(np.float32)
        return found

    def _joined(self, axes: int | None = None) -> Iterator[tuple[str, dict[str, Floats]]]:
        centred = {kind: self._centred(kind, axes) for kind in self._features}
        for a, b in PAIRS:
            yield f"{a}+{b}", {n: np.hstack([centred[a][n], centred[b][n]]) for n in centred[a]}

    def _compressions(self) -> Table:
        rows: dict[str, dict[str, float]] = {str(size): {} for size in autoencoder.SIZES}
        for pair, features in self._joined():
            train = np.vstack([features[TRAIN_SKETCHES], features[TRAIN_PHOTOS]])
            codes = autoencoder.compressed(train, np.vstack(self._matched(features)))
            for row, own in zip(rows.values(), codes, strict=True):
                row[pair] = self._correlation(*map(pdist, np.split(own, 2)))
        distances = (np.sqrt((2 - 2 * cosines).clip(0)) for cosines in self._our_cosines())
        rows["its own size"] = {self._our_name: self._correlation(*distances)}
        return Table("compression", "The same, for distances between compressed features", rows)

    def _right(self, asked: str, classes: np.ndarray) -> np.ndarray:
        """`classes` has a row for each sketch."""
        pairs = zip(self._classes[asked], classes, strict=True)
        return np.array([np.isin(found, self._answers[label]) for label, found in pairs])

    def _retrieved(self, asked: str, gallery: str) -> dict[str, np.ndarray]:
        """The classes of the best hits, by method."""
        models, classes = {"layer-wise": self._paper, self._our_name: self._ours}, self._classes
        return {
            name: classes[gallery][
                own.best(self._rows[own][asked], self._rows[own][gallery], max(_TOPS))
            ]
            for name, own in models.items()
        }

    def _precisions(self) -> Table:
        self._paper.train_simnet(self._seed)
        rows = self._rows[self._paper]
        similarity = self._paper.data.similarity(rows[TRAIN_SKETCHES], rows[TRAIN_PHOTOS])
        hits: dict[str, dict[str, np.ndarray]] = {asked: {} for asked in self._asked}
        for pair, own in self._joined(_AXES):
            predictor = autoencoder.Predictor(own[TRAIN_SKETCHES], own[TRAIN_PHOTOS], similarity)
            for asked in self._asked:
                order = np.argsort(-predictor(own[asked], own[TEST_PHOTOS]))[:, : max(_TOPS)]
                hits[asked][pair] = self._classes[TEST_PHOTOS][order]
        table = {}
        for asked in self._asked:
            found = hits[asked] | self._retrieved(asked, TEST_PHOTOS)
            for k in _TOPS:
                table[f"{asked}, top {k}"] = {
                    method: float(metrics.precision_at(self._right(asked, classes), k).mean())
                    for method, classes in found.items()
                }
        return Table("precision", "Share of hits in the sketch's class", table)

    def _classifications(self) -> Table:
        methods: dict[str, tuple[Callable[..., np.ndarray], str]] = {
            "SIFT-SVM": (classifiers.sift_svm, "sift"),
            "HOG-SVM": (classifiers.svm, "hog"),
            "LeNet": (classifiers.lenet, "grey"),
            "AlexNet-SVM": (classifiers.svm, "alexnet"),
        }
        counts = self.counts()
        guesses: dict[str, dict[str, np.ndarray]] = {asked: {} for asked in self._asked}
        for method, (classify, field) in methods.items():
            train, *test = (
                getattr(self._described[n], field) for n in (TRAIN_SKETCHES, *self._asked)
            )
            found = classify(train, self._classes[TRAIN_SKETCHES], np.concatenate(test))
            for asked, own in zip(
                self._asked, np.split(found, [counts[TEST_SKETCHES]]), strict=False
            ):
                guesses[asked][method] = own
        for asked, by_method in guesses.items():
            for method, classes in self._retrieved(asked, TRAIN_PHOTOS).items():
                by_method[method] = classifiers.by_retrieval(classes)
        rows = {
            asked: {method: float(self._right(asked, own).mean()) for method, own in found.items()}
            for asked, found in guesses.items()
        }
        return Table("classification", "Share of sketches classified rightly", rows)
