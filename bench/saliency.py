"""Saliency and pseudo-sketches: their quality against people's masks, and their speed."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from PIL import Image
from scipy import sparse
from scipy.sparse.linalg import splu
from threadpoolctl import threadpool_limits

from bench.timing import Contender, against, race
from bench.workspace import Row, Workspace
from sketchtex_export import photo_sketch_reference as reference
from sketchtex_export.saliency_scores import max_f_and_mae
from sketchtex_rt import Subject, absorption_probabilities, pseudo_sketch, saliency
from sketchtex_rt.arrays import Pixels
from sketchtex_rt.cli.console import say
from sketchtex_rt.image.decode import decode
from sketchtex_rt.index.folder import image_files
from sketchtex_rt.photo_sketch.methods import SALIENCY_METHODS, SKETCH_METHODS

_REFERENCE = "NumPy and scikit-image"


def _near(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.astype(np.uint8), np.ones((5, 5))) > 0


def _line_scores(sketch: Pixels, mask: np.ndarray) -> tuple[float, float]:
    """Within two pixels: the share of the mask's outline that is drawn, and of ink on the mask."""
    ink, outline = sketch < 128, mask & (cv2.erode(mask.astype(np.uint8), np.ones((3, 3))) == 0)
    return _near(ink)[outline].mean(), _near(mask)[ink].sum() / max(1, ink.sum())


def _quality(photos: Sequence[Pixels], masks: Sequence[np.ndarray]) -> Iterator[Row]:
    for method in SKETCH_METHODS:
        subjects = [Subject(photo, method) for photo in photos]
        row: Row = {"method": method, "max F": None, "MAE": None, "max F of each half": None}
        if method in SALIENCY_METHODS:
            maps = [subject.map() for subject in subjects]
            row["max F"], row["MAE"] = max_f_and_mae(maps, masks)
            halves = (max_f_and_mae(maps[half::2], masks[half::2])[0] for half in (0, 1))
            row["max F of each half"] = ", ".join(f"{score:.3f}" for score in halves)
        lines = [_line_scores(s.sketch(), mask) for s, mask in zip(subjects, masks, strict=True)]
        row["outline drawn"], row["ink on the subject"] = np.mean(lines, axis=0).tolist()
        yield row


def _fast_slic(photos: Sequence[Pixels]) -> dict[str, Contender]:
    try:
        import fast_slic
    except ImportError:
        say(
            "fast-slic is not installed, so it is not timed. To build it: pip install cython "
            "setuptools, then pip install --no-build-isolation fast-slic"
        )
        return {}
    try:
        from fast_slic.avx2 import SlicAvx2 as Slic
    except ImportError:
        Slic = fast_slic.Slic
    writable = [np.array(photo) for photo in photos]

    def contender(rounds: int) -> Contender:
        return lambda n: Slic(250, num_threads=1).iterate(writable[n % len(writable)], rounds)

    return {
        "fast-slic, superpixels only": contender(10),
        "fast-slic, superpixels only, 3 rounds": contender(3),
    }


def _race(case: str, ours: Contender, peers: dict[str, Contender]) -> Iterator[Row]:
    times = race({"ours": ours, **peers})
    return against(case, times.pop("ours"), times)


def _solver(side: int) -> Iterator[Row]:
    """A square grid with random weights, which absorbs along one side."""
    path, rng = sparse.eye_array(side, k=1), np.random.default_rng(0)
    upper = sparse.kronsum(path, path, "csr")
    upper.data = rng.uniform(0.01, 1, upper.nnz)
    weights = (upper + upper.T).tocsr()

    def superlu(_: int) -> np.ndarray:
        system = (sparse.diags_array(weights.sum(axis=1)) - weights)[side:, side:]
        factor = splu(system.tocsc(), "MMD_AT_PLUS_A", options={"SymmetricMode": True})
        return factor.solve(weights[side:, :side].toarray())

    return _race(
        f"solver, {side * side:,} nodes, {side} absorbing",
        lambda _: absorption_probabilities(weights, np.arange(side)),
        {"SciPy's SuperLU": superlu},
    )


def _speed(photos: Sequence[Pixels]) -> Iterator[Row]:
    usual = [photo for photo in photos if photo.shape == (300, 400, 3)]
    large = [np.asarray(Image.fromarray(photo).resize((4000, 3000))) for photo in usual[:2]]

    def photo(n: int) -> Pixels:
        return usual[n % len(usual)]

    slic_peers = _fast_slic(usual)
    yield from _race(
        "map, 400 x 300",
        lambda n: saliency(photo(n)),
        {_REFERENCE: lambda n: reference.saliency(photo(n)), **slic_peers},
    )
    yield from _race(
        "pseudo-sketch, 400 x 300",
        lambda n: pseudo_sketch(photo(n)),
        {_REFERENCE: lambda n: reference.pseudo_sketch(photo(n))},
    )
    if slic_peers:
        yield from _race("map, 4,000 x 3,000", lambda n: saliency(large[n % 2]), _fast_slic(large))
    for side in (16, 100):
        yield from _solver(side)
    unmatched = race(
        {
            "deep map, 400 x 300": lambda n: Subject(photo(n), "deep", alone=False).map(),
            "pseudo-sketch, 4,000 x 3,000": lambda n: pseudo_sketch(large[n % 2]),
        }
    )
    for case, ms in unmatched.items():
        yield {"case": case, "ours_ms": ms, "peer": None, "peer_ms": None, "ratio": None}


def run(workspace: Workspace) -> Iterator[Row]:
    photos, masks = (
        [decode(path, 400) for path in image_files(workspace.data / "saliency" / part)]
        for part in ("images", "masks")
    )
    with threadpool_limits(1):
        yield from _speed(photos)
    yield from _quality(photos, [np.atleast_3d(mask)[..., 0] > 127 for mask in masks])
