"""Agreement with people's test triplets of rendered materials, before and after fitting."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import timm
import torch
from safetensors.torch import load_file

from bench.workspace import Row, Workspace
from sketchtex_export.data.public import unpacked
from sketchtex_export.fitting import fit_folder
from sketchtex_export.networks.pixels import IMAGENET, Normalise
from sketchtex_export.trunks import DINOV2_SMALL
from sketchtex_rt import Index, Model, layer_cosines
from sketchtex_rt.image.decode import decode
from sketchtex_rt.image.regions import centre_crop
from sketchtex_rt.index.folder import image_files
from sketchtex_rt.model.weights import fetch
from sketchtex_rt.study.tables import write_table


def _crops(files: Sequence[Path]) -> np.ndarray:
    return np.stack([centre_crop(decode(path, 224), 224) for path in files])


def _alexnet(files: Sequence[Path], model: Path) -> np.ndarray:
    """LPIPS without learnt weights: squared distances of unit vectors are 2 - 2 cosine."""
    trunk = Model(model, "cpu").trunk
    outputs = [trunk.features(crop, alone=True) for crop in _crops(files)]
    maps = [np.concatenate(layer) for layer in zip(*outputs, strict=True)]
    return np.asarray(layer_cosines(maps, maps)).sum(axis=2)


@torch.no_grad()
def _dinov2(files: Sequence[Path]) -> np.ndarray:
    """Cosine on the class token, at 224 pixels."""
    network = timm.create_model("vit_small_patch14_dinov2", dynamic_img_size=True).eval()
    network.load_state_dict(load_file(fetch(DINOV2_SMALL.weights)))
    pixels = Normalise(*IMAGENET)(torch.tensor(_crops(files)))
    vectors = torch.nn.functional.normalize(torch.cat([network(part) for part in pixels.split(10)]))
    return (vectors @ vectors.T).numpy()


def _searched(files: Sequence[Path], model: str | Path) -> np.ndarray:
    """Minus each image's rank when another is the query."""
    with (
        tempfile.TemporaryDirectory() as place,
        Index.build(files[0].parent, place, model=model, device="cpu") as index,
    ):
        found = index.search_batch(files, len(files), exact=True, grouped=False)
    return -np.argsort([[hit.name for hit in hits] for hits in found], axis=1)


def _fitted(files: Sequence[Path], votes: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryDirectory() as scratch:
        table, model = Path(scratch, "triplets.csv"), Path(scratch, "model")
        names = np.array([path.name for path in files])[votes.T].tolist()
        write_table(table, ["reference", "closer", "farther"], names, np.empty((len(votes), 0)))
        fit_folder(files[0].parent, model, triplets=table, device="cpu")
        return _searched(files, model)


def _votes(triplets: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A row for each person's answer."""
    both_ways = np.vstack([triplets, triplets[:, [0, 2, 1]]])
    return both_ways.repeat(counts.T.ravel(), axis=0)


def _agreement(similarity: np.ndarray, triplets: np.ndarray) -> float:
    reference, closer, farther = triplets.T
    return float((similarity[reference, closer] > similarity[reference, farther]).mean())


def run(workspace: Workspace) -> Iterator[Row]:
    folder = unpacked(workspace.data / "materials.tar.gz")
    files = image_files(folder / "images")  # The triplets count them in this order.
    train, test = (
        json.loads((folder / f"answers_processed_{part}.json").read_bytes())
        for part in ("train", "test")
    )
    votes = _votes(np.array(train["answers"]), np.array(train["agreement"]))
    majorities = np.array(test["answers_diff"])
    unfitted = {
        "LPIPS-style AlexNet": _alexnet(files, workspace.model("alexnet")),
        "plain DINOv2-S": _dinov2(files),
        "default": _searched(files, "default"),
    }
    unseen = np.arange(0, len(files), 4)
    cases = {
        "new triplets": (votes, majorities),
        "new reference materials": (
            votes[~np.isin(votes, unseen).any(axis=1)],
            majorities[np.isin(majorities[:, 0], unseen)],
        ),
    }
    for case, (taught, asked) in cases.items():
        methods = unfitted | {"fitted": _fitted(files, taught)}
        scores = {name: _agreement(similarity, asked) for name, similarity in methods.items()}
        yield {"case": case, "triplets": len(asked), **scores}
