import shutil
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file
from timm.models.vision_transformer import checkpoint_filter_fn

from sketchtex_export.networks.pixels import IMAGENET, Normalise
from sketchtex_rt import Index, Model, SketchtexError, _core, evaluate
from sketchtex_rt.evaluation import read_relevance
from sketchtex_rt.image.decode import decode
from sketchtex_rt.image.regions import centre_crop
from sketchtex_rt.model.locate import SHIPPED, shipped_names
from sketchtex_rt.model.manifest import Manifest
from sketchtex_rt.model.sessions import open_session
from sketchtex_rt.model.views import sketch_views
from sketchtex_rt.model.weights import bind, fetch
from sketchtex_rt.synthetic import render
from sketchtex_rt.synthetic.motifs import MOTIFS


def test_the_bound_trunk_is_dinov2_as_timm_runs_it(library):
    model = Model()
    network = timm.create_model("vit_small_patch14_dinov2", img_size=154).eval()
    network.load_state_dict(checkpoint_filter_fn(load_file(fetch(model.manifest.weights)), network))
    pixels = np.stack([centre_crop(decode(path, 154), 154) for path in library.glob("*/0.jpg")])
    with torch.no_grad():
        expected = network(Normalise(*IMAGENET)(torch.tensor(pixels)))

    full = open_session(bind(model.folder / "trunk.onnx", model.manifest.weights), 1)
    np.testing.assert_allclose(full.run(None, {"pixels": pixels})[0][:, :384], expected, atol=2e-4)
    int8 = np.vstack([model.trunk.features(view, alone=True)[0][:, :384] for view in pixels])
    assert torch.cosine_similarity(torch.tensor(int8), expected).min() > 0.985
    assert model.trunk.runnable_graph().stat().st_size < 30e6  # Binding has quantised the weights.


def test_the_head_predicts_what_a_real_tiling_would_give():
    model, rng = Model(device="cpu"), np.random.default_rng(77)
    predicting = model.manifest.preparation
    drawing_twice = replace(predicting, tile_in_head=False)
    for name in ("dots", "hearts", "stars", "stripes", "waves", "zigzag"):
        sketch = np.asarray(render.sketch_of(MOTIFS[name](rng), rng, once=True))
        drawing = _core.Drawing(sketch, predicting.style)
        (only,), (page, tiled) = (sketch_views(drawing, p) for p in (predicting, drawing_twice))
        assert only.tile_share == tiled.share
        ours, plain, tiles = model.vectors([only, page, tiled])
        real = model.layout.blend([plain, tiles], [page.share, tiled.share])
        assert np.linalg.norm(ours - real) < 0.8 * np.linalg.norm(plain - real), name


def test_a_manifest_that_disagrees_with_its_head_is_refused(tmp_path):
    folder = shutil.copytree(SHIPPED / "default", tmp_path / "model")
    manifest = Manifest.read(folder)
    replace(manifest, preparation=replace(manifest.preparation, tile_in_head=False)).write(folder)
    with pytest.raises(SketchtexError, match="tile_in_head"):
        Model(folder)


@pytest.mark.parametrize("name", shipped_names())
def test_a_shipped_model_has_a_card_and_no_trunk_weights_or_paths(name):
    assert "## Terms" in (SHIPPED / name / "README.md").read_text()
    assert all(path.stat().st_size < 500_000 for path in (SHIPPED / name).rglob("trunk*"))
    assert not any(b"site-packages" in path.read_bytes() for path in (SHIPPED / name).rglob("*.*"))


@pytest.mark.parametrize(("name", "most"), [("default", 1024), ("open", 1024), ("large", 2048)])
def test_bytes_stored_for_each_image(name, most):
    assert _core.segment_bytes(Model(name).layout, 10_000) <= 10_000 * most


@pytest.mark.parametrize("name", ["open", "large"])
def test_the_other_models_find_a_pattern(name, library, zigzag, tmp_path):
    hits = Index.build(library, tmp_path, model=name).search(zigzag, k=4)
    assert {hit.path.parent.name for hit in hits} == {"zigzag"}


@pytest.mark.parametrize(("sketches", "least"), [("patterns", 0.96), ("motifs", 0.85)])
def test_default_on_real_textures(data, textures_index, sketches, least):
    relevant = read_relevance(data / "sketches/relevant.json")
    assert (
        evaluate(textures_index, data / "sketches" / sketches, relevant).overall.precision[20]
        >= least
    )


def test_the_shortlist_keeps_the_exact_top_20(data, textures_index):
    files = sorted(data.glob("sketches/patterns/*/*.png"))
    quick, exact = (
        [{hit.id for hit in hits} for hits in textures_index.search_batch(files, exact=flag)]
        for flag in (False, True)
    )
    assert np.mean([len(a & b) / 20 for a, b in zip(quick, exact, strict=True)]) >= 0.99
