"""Photo to sketch (Zhang, Li, Ouyang and Liu, 2017), written plainly, to check the core against."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.linalg import cho_factor, cho_solve
from scipy.signal import fftconvolve
from scipy.spatial.distance import cdist
from skimage.color import rgb2lab
from skimage.filters import gabor_kernel
from skimage.segmentation import slic

Array = NDArray[np.float64]
Nodes = NDArray[np.int64]


def superpixels(photo: np.ndarray) -> tuple[Nodes, Array]:
    """Step 1: a label for each pixel, and each label's mean Lab colour."""
    lab = rgb2lab(photo)
    # scikit-image scales its input to 0..1, so the compactness is scaled with it. The core also
    # takes three rounds.
    labels = slic(
        lab, 250, 10 / np.ptp(lab), max_num_iter=3, convert2lab=False, start_label=0
    ).astype(np.int64)
    sums = [np.bincount(labels.ravel(), channel.ravel()) for channel in lab.transpose(2, 0, 1)]
    return labels, np.transpose(sums / np.bincount(labels.ravel()))


def descriptors(colours: Array) -> Array:
    return colours * (0.7, 1, 1)


def graph(labels: Nodes, colours: Array) -> Array:
    """Step 1: H, the weights between each superpixel, itself and those that it touches."""
    joined = np.eye(len(colours), dtype=bool)
    joined[labels[:, 1:], labels[:, :-1]] = joined[labels[1:], labels[:-1]] = True
    joined |= joined.T
    d = cdist(descriptors(colours), descriptors(colours))
    return joined * (np.exp(-12 * d / d[joined].max()) + 0.002)


def border(labels: Nodes) -> Nodes:
    return np.unique(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]))


def scaled(x: Array) -> Array:
    return (x - x.min()) / np.ptp(x)


def descending(rows: Array) -> Array:
    return -np.sort(-rows, axis=1)


class Chain:
    """Step 2: the nodes in `copied` get absorbing copies."""

    def __init__(self, H: Array, copied: Nodes) -> None:
        self.H, self.Z = H, H[:, copied]
        J = np.diag(H.sum(axis=1) + self.Z.sum(axis=1))
        self.factor = cho_factor(J - H)

    def probabilities(self) -> Array:
        return cho_solve(self.factor, self.Z)

    def first_pass(self) -> Array:
        """Step 3."""
        rows = descending(self.probabilities())
        most = rows.shape[1] * 4 // 5
        b, z = rows[:, :most].sum(axis=1), rows[:, most:].sum(axis=1)
        return scaled(np.exp(1 - b) * z)

    def second_pass(self, first: Array) -> Array:
        """Step 4."""
        rows = descending(cho_solve(self.factor, self.H[:, first >= first.mean()]))
        return scaled(rows[:, : max(1, rows.shape[1] * 2 // 5)].sum(axis=1))


def smoothed(x: Array, colours: Array) -> Array:
    """Step 5."""
    c = descriptors(colours)
    centres = c[np.argsort(c[:, 0], kind="stable")[np.arange(1, 16, 2) * len(c) // 16]]
    for _ in range(10):
        cluster = cdist(c, centres).argmin(axis=1)
        for k in np.unique(cluster):
            centres[k] = c[cluster == k].mean(axis=0)
    w = np.exp(-(cdist(c, c) ** 2) / (2 * c.var(axis=0).sum())) * (cluster[:, None] == cluster)
    np.fill_diagonal(w, 0)
    rest = np.divide(w @ x, w.sum(axis=1), out=x.copy(), where=w.any(axis=1))
    return scaled(0.4 * x + 0.6 * rest)


def depressed(x: Array) -> Array:
    """Step 6."""
    return np.where(x <= 0.5, 2 * x**2, x)


def stages(labels: Nodes, colours: Array, sun: bool = False) -> tuple[Array, ...]:
    H = graph(labels, colours)
    chain = Chain(H, border(labels))
    if sun:
        top, left = (Chain(H, np.unique(side)).first_pass() for side in (labels[0], labels[:, 0]))
        first = scaled(np.exp(top) + left)
    else:
        first = chain.first_pass()
    second = chain.second_pass(first)
    third = smoothed(second, colours)
    return first, second, third, depressed(third)


def saliency(photo: np.ndarray) -> Array:
    labels, colours = superpixels(photo)
    return stages(labels, colours)[-1][labels]


def guided(x: Array, guide: Array) -> Array:
    """The last step of Sun's method."""

    def mean(values: Array) -> Array:
        return ndimage.uniform_filter(values, 11, mode="nearest")

    a = (mean(guide * x) - mean(guide) * mean(x)) / (mean(guide**2) - mean(guide) ** 2 + 0.1)
    b = mean(x) - a * mean(guide)
    return np.clip(mean(a) * guide + mean(b), 0, 1)


def gabor(x: Array) -> Array:
    """Step 7: the mean response of eight kernels, each scaled to sum to 1."""
    padded, responses = np.pad(x, 6, mode="edge"), []
    for theta in np.arange(8) * np.pi / 8:
        # Its support follows the angle, so it is made too large, and cut to three sigmas.
        kernel = gabor_kernel(1 / 8, theta, sigma_x=2, sigma_y=2, n_stds=5).real
        middle = len(kernel) // 2
        kernel = kernel[middle - 6 : middle + 7, middle - 6 : middle + 7]
        responses.append(fftconvolve(padded, kernel / kernel.sum(), "valid"))
    return np.mean(responses, axis=0)


def sobel(x: Array) -> NDArray[np.complex128]:
    return ndimage.sobel(x, axis=1) + 1j * ndimage.sobel(x, axis=0)


def lines(grey: Array, x: Array) -> NDArray[np.bool_]:
    """Step 8: the map's edges, and the photo's where it is salient, thinned to lines."""
    gate = np.sqrt(np.maximum(ndimage.uniform_filter(x, 11, mode="nearest") - 0.03, 0))
    deviation = np.sqrt(np.cov(grey.ravel(), aweights=gate.ravel()))
    outline = 0.2 * sobel(gabor(x))
    detail = sobel(ndimage.gaussian_filter(grey, 1.3, mode="nearest", truncate=3))
    detail *= 0.25 * gate / (deviation + 0.05)
    magnitude = np.hypot(abs(outline), abs(detail))
    direction = np.round(np.angle(outline**2 + detail**2) / (np.pi / 2)) % 4

    ridge = np.zeros(x.shape, bool)
    for number, (dy, dx) in enumerate([(0, 1), (1, 1), (1, 0), (1, -1)]):
        ahead, behind = (np.roll(magnitude, (s * dy, s * dx), (0, 1)) for s in (-1, 1))
        ridge |= (direction == number) & (magnitude > ahead) & (magnitude >= behind)
    ridge = np.pad((ridge & (magnitude > 0.005))[5:-5, 5:-5], 5)

    around = ndimage.uniform_filter(magnitude, 27, mode="nearest")
    strength = ridge * magnitude / (1 + around / 0.2)
    ranked, side = np.sort(strength[ridge])[::-1], np.sqrt(x.size)
    best, affordable = ranked[np.minimum([int(side), int(6 * side)], len(ranked) - 1)]
    level = max(affordable, 0.25 * best)
    pieces, _ = ndimage.label(strength >= 0.4 * level, np.ones((3, 3)))
    started = np.bincount(pieces.ravel(), strength.ravel() >= level) > 0
    return (started & (np.bincount(pieces.ravel()) >= 18))[pieces]


def pseudo_sketch(photo: np.ndarray) -> NDArray[np.uint8]:
    """Its sizes are meant for about 400 x 300 pixels, and its lines are one pixel wide."""
    return np.where(lines(photo @ (0.299, 0.587, 0.114) / 255, saliency(photo)), 0, 255).astype(
        np.uint8
    )
