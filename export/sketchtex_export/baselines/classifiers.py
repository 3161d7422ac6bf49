"""Sketch classifiers. Each learns from training sketches, and returns the others' classes."""

import numpy as np
import torch
from sklearn.cluster import MiniBatchKMeans
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVC
from torch import Tensor, nn
from torch.nn import functional

from sketchtex_export.baselines.autoencoder import descend
from sketchtex_rt.arrays import Floats, Pixels

_WORDS = 256
_LENET_STEPS = 1500
_NEIGHBOURS = 10


def svm(train: Floats, classes: np.ndarray, test: Floats) -> np.ndarray:
    """The kernel and the cost are chosen by cross-validation on the training sketches."""
    choices = {"kernel": ["linear", "rbf"], "C": [1, 10]}
    search = GridSearchCV(SVC(), choices, cv=KFold(3, shuffle=True, random_state=0))
    return search.fit(train, classes).predict(test)


def sift_svm(train: Pixels, classes: np.ndarray, test: Pixels) -> np.ndarray:
    """On bags of visual words."""
    points = train.reshape(-1, 128)
    words = MiniBatchKMeans(_WORDS, n_init=1, random_state=0)
    words.fit(points[:: 1 + len(points) // 50_000].astype(np.float32))

    def bags(sketches: Pixels) -> Floats:
        nearest = words.predict(sketches.reshape(-1, 128).astype(np.float32))
        counts = [np.bincount(own, minlength=_WORDS) for own in nearest.reshape(len(sketches), -1)]
        return np.sqrt(np.array(counts, np.float32) / sketches.shape[1])

    return svm(bags(train), classes, bags(test))


def lenet(train: Pixels, classes: np.ndarray, test: Pixels) -> np.ndarray:
    """LeNet-5 on 32 pixels, trained with random shifts and flips."""
    names, numbers = np.unique(classes, return_inverse=True)
    network = nn.Sequential(
        *(nn.Conv2d(1, 6, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU(), nn.Dropout(0.3), nn.Linear(120, 84), nn.ReLU()),
        nn.Linear(84, len(names)),
    )

    def ink(greys: Pixels) -> Tensor:
        return functional.adaptive_avg_pool2d(1 - torch.tensor(greys)[:, None] / 255, 32)

    padded, targets = functional.pad(ink(train), (3, 3, 3, 3)), torch.tensor(numbers)

    def loss() -> Tensor:
        rows, (top, left) = torch.randint(len(padded), (48,)), torch.randint(7, (2,)).tolist()
        x = padded[rows, :, top : top + 32, left : left + 32]
        return functional.cross_entropy(network(torch.cat([x[:24], x[24:].flip(3)])), targets[rows])

    descend(network.parameters(), loss, _LENET_STEPS, 3e-3)
    return names[network.eval()(ink(test)).argmax(dim=1).numpy()]


def by_retrieval(ranked_classes: np.ndarray) -> np.ndarray:
    """The commonest class of each sketch's best hits; of equals, the one that ranks highest."""
    top = ranked_classes[:, :_NEIGHBOURS]
    votes = (top[:, :, None] == top[:, None]).sum(axis=2)
    return top[np.arange(len(top)), votes.argmax(axis=1)]
