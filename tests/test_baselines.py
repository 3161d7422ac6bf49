import csv
import shutil

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist
from typer.testing import CliRunner

from sketchtex_export.baselines import autoencoder, classifiers, descriptors
from sketchtex_export.baselines.pcanet import PcaNet
from sketchtex_export.baselines.splits import halves, read_parts, splits_of
from sketchtex_export.cli import app
from sketchtex_export.training import features, simnet
from sketchtex_rt import SketchtexError
from sketchtex_rt.study.similarity import Similarity
from sketchtex_rt.synthetic import render
from sketchtex_rt.synthetic.motifs import MOTIFS

KINDS = ("cracks", "dots", "stripes")


@pytest.fixture(autouse=True)
def quick(monkeypatch, tmp_path_factory):
    torch.manual_seed(0)
    monkeypatch.setattr(simnet, "_STEPS", 200)
    monkeypatch.setattr(autoencoder, "_PRETRAINING_STEPS", 20)
    monkeypatch.setattr(autoencoder, "_TUNING_STEPS", 200)
    monkeypatch.setattr(classifiers, "_LENET_STEPS", 150)
    monkeypatch.setattr(features, "cache_folder", tmp_path_factory.getbasetemp)


@pytest.fixture
def photos(library, tmp_path):
    for kind in KINDS:
        shutil.copytree(library / kind, tmp_path / "photos" / kind)
    return tmp_path / "photos"


def grating(wavelength, degrees, phase=0):
    y, x = np.mgrid[:112, :112]
    along = x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))
    return (128 + 100 * np.sin(2 * np.pi * along / wavelength + phase)).astype(np.uint8)


@pytest.mark.parametrize(("octave", "direction"), [(0, 0), (1, 2), (2, 5)])
def test_gabor_peaks_at_a_gratings_scale_and_direction(octave, direction):
    means = descriptors.gabor(grating(4 * 2**octave, 30 * direction)).reshape(4, 6, 2)[..., 0]
    assert np.unravel_index(means.argmax(), means.shape) == (octave, direction)


def test_lbp_and_pcanet_see_the_pattern_and_not_its_position():
    greys = np.stack([grating(9, 0), grating(9, 0, phase=2), grating(9, 60), grating(17, 120)])
    for found in (np.stack([descriptors.lbp(grey) for grey in greys]), PcaNet(greys)(greys)):
        shifted, *others = pdist(found, "cosine")
        assert shifted < min(others)


def test_compressed_codes_keep_distances(monkeypatch):
    monkeypatch.setattr(autoencoder, "_PRETRAINING_STEPS", 100)
    monkeypatch.setattr(autoencoder, "SIZES", (64, 16))
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(400, 3))
    noisy = (hidden @ rng.normal(size=(3, 80)) + rng.normal(size=(400, 80))).astype(np.float32)
    codes = autoencoder.compressed(noisy[:300], noisy[300:])
    assert [own.shape for own in codes] == [(100, 64), (100, 16)]
    assert np.corrcoef(pdist(codes[-1]), pdist(hidden[300:]))[0, 1] > 0.8


def test_the_predictor_learns_a_match_that_cosine_cannot_see():
    rng, classes = np.random.default_rng(0), np.arange(200) % 4
    sketches, photos = (
        (rng.normal(size=(4, 12))[classes] + 0.3 * rng.normal(size=(200, 12))).astype(np.float32)
        for _ in range(2)
    )
    alike = (classes[:100, None] == classes[:100]).astype(np.float32)
    alike[rng.random(alike.shape) < 0.2] = np.nan
    scores = autoencoder.Predictor(sketches[:100], photos[:100], alike)(
        sketches[100:], photos[100:]
    )
    assert (classes[100:][scores.argmax(axis=1)] == classes[100:]).mean() > 0.9


def test_retrieval_votes_and_gives_ties_to_the_better_hit():
    ranked = np.array([list("abbbaacdefa"), list("abbcdefghia")])
    assert classifiers.by_retrieval(ranked).tolist() == ["a", "b"]


def test_halves_share_no_photo_and_divide_each_class():
    photos = [(None, "xy"[n % 2], str(n)) for n in range(20)]
    sketches = [*photos[:8], *photos[:4]]
    (train, drawn), (test, asked) = halves(photos, sketches, seed=0)
    assert sorted(train + test) == sorted(photos) and {*drawn} <= {*train} and {*asked} <= {*test}
    assert [label for _, label, _ in test].count("x") == 5 and len({*drawn}) == len({*asked}) == 4


def test_a_matrix_gives_the_training_targets_and_folders_the_classes(photos, tmp_path):
    Similarity(["dots/0", "stripes/1"], np.array([[1, 0.5], [0.5, 1]])).write(tmp_path / "m.csv")
    splits = splits_of(*read_parts(photos, None, None, 0), matrix=tmp_path / "m.csv")
    labels = {e.item: e.label for c in splits.collections for e in c.examples}
    rows = [
        splits.judgements.labels.index(labels[f"{n}.jpg"])
        for n in ("dots/0", "stripes/1", "dots/1")
    ]
    np.testing.assert_array_equal(splits.judgements.matrix[rows[0], rows], [1, 0.5, np.nan])
    assert {*splits.classes["test photos"]} == {*KINDS}


def test_data_that_cannot_be_compared_is_refused(photos, sketches):
    with pytest.raises(SketchtexError, match="share photos"):
        read_parts(photos, photos / "dots", None, 0)
    with pytest.raises(SketchtexError, match="8 or more"):
        splits_of(*read_parts(photos / "dots", None, None, 0))
    with pytest.raises(SketchtexError, match="--relevant"):
        splits_of(*read_parts(photos, None, None, 0), queries=sketches)


def test_the_command_writes_four_tables_in_which_easy_classes_are_found(data, photos, tmp_path):
    rng = np.random.default_rng(5)
    for photo in sorted(photos.glob("*/*.jpg")):
        target = tmp_path / "drawn" / photo.parent.name / f"{photo.stem}.png"
        target.parent.mkdir(parents=True, exist_ok=True)
        render.sketch(MOTIFS[photo.parent.name](rng).marks, rng).save(target)
    options = [f"--sketches={tmp_path}/drawn", f"--weights={data}/alexnet-features.pth"]

    result = CliRunner().invoke(
        app, ["baselines", str(photos), f"-o{tmp_path}", *options], catch_exceptions=False
    )

    tables = {
        path.stem: list(csv.DictReader(path.read_text().splitlines()))
        for path in tmp_path.glob("*.csv")
    }
    pairs = ["LBP+PCANet", "LBP+AlexNet", "Gabor+PCANet", "Gabor+AlexNet"]
    assert {name: list(rows[0])[1:] for name, rows in tables.items()} == {
        "correlation": ["Gabor", "LBP", "PCANet", "AlexNet", "default"],
        "compression": [*pairs, "default"],
        "precision": [*pairs, "layer-wise", "default"],
        "classification": ["SIFT-SVM", "HOG-SVM", "LeNet", "AlexNet-SVM", "layer-wise", "default"],
    }
    assert [row["row"] for row in tables["compression"][:4]] == ["1024", "512", "128", "48"]
    # The gallery is nine photos, of which three are right in any order.
    assert float(tables["precision"][0]["default"]) == pytest.approx(1 / 3)
    assert float(tables["correlation"][0]["default"]) > 0.5
    for method in ("SIFT-SVM", "AlexNet-SVM", "default"):
        assert float(tables["classification"][0][method]) > 0.75
    assert result.stdout == (tmp_path / "tables.md").read_text()
