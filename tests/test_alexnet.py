"""The paper's method through the runtime, against the pure-PyTorch reference."""

import numpy as np
import onnx
import pytest
import torch

from sketchtex_export import reference, to_onnx
from sketchtex_export.networks.alexnet import AlexNetTrunk, pretrained_alexnet
from sketchtex_export.networks.simnet import SimNet
from sketchtex_export.recipes import RECIPES
from sketchtex_export.shipping import export_model
from sketchtex_rt import Index, Like, Model, SketchtexError, evaluate, layer_cosines
from sketchtex_rt.evaluation import read_relevance
from sketchtex_rt.explanation import cosine_maps
from sketchtex_rt.image.decode import decode
from sketchtex_rt.image.regions import centre_crop
from sketchtex_rt.model.sessions import open_session
from sketchtex_rt.query import prepare


@pytest.fixture(scope="module")
def alexnet_index(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alexnet")
    export_model(RECIPES["alexnet"], folder / "model", data / "alexnet-features.pth")
    return Index.build(data / "textures/test", folder / "index", model=folder / "model")


@pytest.fixture(scope="module")
def compared(data, alexnet_index):
    """Sketch files, their views, and the reference's cosines and scores against the gallery."""
    model = alexnet_index.model
    files = sorted(data.glob("sketches/patterns/*/0[01].png"))
    views = [prepare(Like(file), model.manifest.preparation).angles[0][0] for file in files]
    simnet = SimNet(5)
    stored = {t.name: t for t in onnx.load(model.folder / "simnet.onnx").graph.initializer}
    simnet.load_state_dict(
        {
            name: torch.tensor(onnx.numpy_helper.to_array(stored[name]))
            for name in simnet.state_dict()
        }
    )
    trunk = pretrained_alexnet(data / "alexnet-features.pth")
    sketches = torch.tensor(np.stack([view.pixels for view in views]))
    photos = np.stack([centre_crop(decode(p, 224), 224) for p in alexnet_index.paths().values()])
    parts = [
        reference.score(trunk, simnet, sketches, some) for some in torch.tensor(photos).split(12)
    ]
    cosines, scores = (torch.cat(part, dim=1).numpy() for part in zip(*parts, strict=True))
    return files, views, photos, cosines, scores


def test_float_cosines_match(alexnet_index, compared):
    _, views, photos, cosines, _ = compared
    session = alexnet_index.model.trunk.session(alone=True)
    queries, gallery = (
        session.run(None, {"pixels": x})
        for x in (np.stack([v.pixels for v in views]), photos[::10])
    )
    assert abs(layer_cosines(queries, gallery) - cosines[:, ::10]).max() < 1e-5


def test_indexed_cosines_and_scores_match(alexnet_index, compared):
    files, _, _, cosines, scores = compared
    column = {item_id: number for number, item_id in enumerate(alexnet_index.paths())}
    for row, hits in enumerate(alexnet_index.search_batch(files, k=600, exact=True)):
        at = [column[hit.id] for hit in hits]
        assert abs(np.array([hit.layers for hit in hits]) - cosines[row, at]).max() < 2e-3
        np.testing.assert_allclose(
            [hit.score for hit in hits], scores[row, at].clip(0, 1), atol=0.01
        )


def test_the_default_search_recalls_the_references_top_20(alexnet_index, compared):
    files, _, _, _, scores = compared
    best = np.array(list(alexnet_index.paths()))[np.argsort(-scores)[:, :20]]
    found = [[hit.id for hit in hits] for hits in alexnet_index.search_batch(files)]
    assert np.mean([np.isin(a, b) for a, b in zip(best, found, strict=True)]) >= 0.99


def test_the_trained_simnet_finds_patterns_far_above_chance(alexnet_index, data):
    relevant = {**read_relevance(data / "sketches/relevant.json"), "grid": []}
    assert (
        evaluate(alexnet_index, data / "sketches/patterns", relevant).overall.precision[20] >= 0.45
    )


def test_cosine_maps_average_to_the_layer_similarities(alexnet_index, compared):
    hit = alexnet_index.search(compared[0][0])[0]
    maps = cosine_maps(alexnet_index, alexnet_index.model.vector(compared[1][0]), hit)
    assert [len(layer) for layer in maps] == [55, 27, 13, 13, 13]
    np.testing.assert_allclose([layer.mean() for layer in maps], hit.layers, atol=2e-3)


def test_the_exported_trunk_takes_any_batch(tmp_path):
    torch.manual_seed(0)
    trunk, pixels = AlexNetTrunk(), torch.randint(256, (3, 224, 224, 3), dtype=torch.uint8)
    to_onnx.save(to_onnx.export(trunk, {"pixels": pixels[:2]}, list("abcde")), tmp_path / "t.onnx")
    for batch in (pixels[:1], pixels):
        ours = open_session(tmp_path / "t.onnx", 1).run(None, {"pixels": batch.numpy()})
        for layer, expected in zip(ours, trunk(batch), strict=True):
            np.testing.assert_allclose(layer, expected.detach(), atol=1e-4)


def test_before_its_export_the_model_says_what_to_run(tmp_path, monkeypatch):
    monkeypatch.setenv("SKETCHTEX_CACHE", str(tmp_path))
    with pytest.raises(SketchtexError, match="sketchtex-train export alexnet"):
        Model("alexnet")
