import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from observers import noisy_sorts, write_csv
from sketchtex_export import fitting
from sketchtex_export.data.tables import read_matrix, read_triplets
from sketchtex_export.data.tracing import trace
from sketchtex_export.data.user import paired
from sketchtex_export.training import features, simnet
from sketchtex_rt import Index, SketchtexError
from sketchtex_rt.files import sha256_of
from sketchtex_rt.model.manifest import fingerprint
from sketchtex_rt.study.reports import report_matrix
from sketchtex_rt.study.verdicts import Check
from sketchtex_rt.synthetic import render
from sketchtex_rt.synthetic.motifs import MOTIFS

# A studio's own idea of what goes together, which no shipped model shares.
FAMILIES = {"zigzag": "a", "web": "a", "checks": "b", "cracks": "b", "dots": "c", "stripes": "c"}


@pytest.fixture(autouse=True)
def quick(monkeypatch, tmp_path_factory):
    monkeypatch.setattr(simnet, "_STEPS", 400)
    monkeypatch.setattr(features, "cache_folder", tmp_path_factory.getbasetemp)


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("studio"), np.random.default_rng(21)
    for motif, family in FAMILIES.items():
        (folder / family).mkdir(exist_ok=True)
        for number in range(8):
            render.texture(MOTIFS[motif](rng), rng).save(folder / family / f"{motif}{number}.jpg")
    return folder


def webs_after_zigzags(index, zigzag):
    return sum(hit.path.parent.name == "web" for hit in index.search(zigzag, k=12))


@pytest.mark.parametrize("supervision", ["classes", "matrix", "triplets", "pairs"])
def test_a_fitted_model_follows_the_judgements_on_new_images(
    supervision, studio, library, index, zigzag, tmp_path
):
    files, rng = sorted(studio.glob("*/*.jpg")), np.random.default_rng(0)
    table, options = tmp_path / "table.csv", {}
    if supervision == "matrix":
        rows = [["", *(f.name for f in files)]]
        rows += [[a.name, *("1" if a.parent == b.parent else "0.1" for b in files)] for a in files]
    elif supervision == "triplets":
        drawn = [
            row
            for row in rng.choice(files, (2000, 3))
            if row[0].parent == row[1].parent != row[2].parent
        ]
        rows = [["reference", "closer", "farther"], *([f.stem for f in row] for row in drawn)]
    elif supervision == "pairs":
        shutil.copytree(studio, tmp_path / "pairs/photo")
        for file in files:
            target = tmp_path / "pairs/sketch" / file.parent.name / f"{file.stem}-1.png"
            target.parent.mkdir(parents=True, exist_ok=True)
            render.sketch_of(MOTIFS[file.stem[:-1]](rng), rng).save(target)
        studio = tmp_path / "pairs"
    if supervision in ("matrix", "triplets"):
        table.write_text("\n".join(map(",".join, rows)))
        options = {supervision: table}

    fitting.fit_folder(studio, tmp_path / "model", **options)

    fitted = Index.build(library, tmp_path / "index", model=tmp_path / "model")
    assert webs_after_zigzags(index, zigzag) <= 1
    assert webs_after_zigzags(fitted, zigzag) >= 4


def test_a_model_fitted_on_noisy_observers_ranks_unseen_pairs_better(studio, library, tmp_path):
    kinds = {file.name: file.stem[:-1] for file in sorted(studio.glob("*/*.jpg"))}
    rows = noisy_sorts(kinds, FAMILIES, 12, np.random.default_rng(3), seen=0.8)
    report_matrix(write_csv(tmp_path / "sorts.csv", rows), tmp_path)
    fitting.fit_folder(studio, tmp_path / "model", matrix=tmp_path / "similarity.csv")

    def family_before_strangers(model):
        """The area under the ROC curve, over pairs of new images of different motifs."""
        files = [file for motif in FAMILIES for file in sorted((library / motif).iterdir())]
        with Index.build(library, tmp_path / f"index-{Path(model).name}", model=model) as index:
            found = index.search_batch(files, len(index), exact=True)
        pairs = [
            (FAMILIES[file.parent.name] == FAMILIES[hit.path.parent.name], -rank)
            for file, hits in zip(files, found, strict=True)
            for rank, hit in enumerate(hits)
            if hit.path.parent.name in FAMILIES.keys() - {file.parent.name}
        ]
        return roc_auc_score(*zip(*pairs, strict=True))

    before, after = map(family_before_strangers, ("default", tmp_path / "model"))
    assert after > max(before + 0.15, 0.8)


def test_scanned_sketches_join_the_traced_ones_unless_a_judge_said_no(studio, tmp_path):
    (tmp_path / "a").mkdir()
    for shade, name in enumerate(("web0", "web0-2", "web1")):
        Image.new("L", (4, 4), shade).save(tmp_path / f"a/{name}.png")
    Check(tmp_path, studio).answer("Jo", sha256_of(tmp_path / "a/web1.png"), agrees=False)

    (photos, drawn, traced), _ = fitting._examples(studio, tmp_path, None, None, 100, 0)

    assert [(example.label, example.item) for example in drawn.examples] == [
        ("a", "a/web0.jpg")
    ] * 2
    assert len(traced.examples) == len(photos.examples)


def test_a_second_fit_encodes_nothing_and_gives_the_same_model(studio, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_STEPS", 20)
    fitting.fit_folder(studio, tmp_path / "model")
    first = fingerprint(tmp_path / "model")
    monkeypatch.delattr(features, "_compute")
    fitting.fit_folder(studio, tmp_path / "model")
    assert fingerprint(tmp_path / "model") == first


def test_folders_that_cannot_train_are_refused(studio, tmp_path):
    with pytest.raises(SketchtexError, match="one class"):
        fitting.fit_folder(studio / "a", tmp_path / "model")
    with pytest.raises(SketchtexError, match="no learnt features"):
        fitting.fit_folder(studio, tmp_path / "model", "pseudo-sketch")
    with pytest.raises(SketchtexError, match="holds other files"):
        fitting.fit_folder(studio, studio / "a")
    for name in ("photo/cup.png", "sketch/mug-1.png"):
        (tmp_path / name).parent.mkdir()
        Image.new("L", (4, 4)).save(tmp_path / name)
    with pytest.raises(SketchtexError, match="depicts no photo"):
        paired(tmp_path)


def test_a_traced_sketch_follows_the_photos_lines():
    upright_bands = np.tile(np.repeat([40, 210], 20).astype(np.uint8), (240, 6))
    ink = trace(upright_bands, np.random.default_rng(0)) < 128
    assert 0.01 < ink.mean() < 0.3
    assert np.diff(ink, axis=1).sum() > 5 * np.diff(ink, axis=0).sum()


ITEMS = ["wood/a.jpg", "wood/b.jpg", "stone/b.png"]


@pytest.mark.parametrize(
    "text",
    [
        ",a,wood/b,b.png\na,1,0.5,0\nwood/b,0.5,1,0.25\nb.png,0,0.25,1\n",
        "\ufeffStudy 3\r\n\r\nname;A.JPG;wood\\b;b.png;\r\nb.png;0;0,25;1\r\n"
        " a ;1;0,5;0\r\nwood/b;50%;1;0,25\r\n;;;\r\n",
        "x\ta\twood/b\tb.png\na\t1\nwood/b\t0.5\t1\nb.png\t0\t0.25\t1",
    ],
)
def test_a_matrix_as_people_save_it(text, tmp_path):
    (tmp_path / "m.csv").write_bytes(text.encode())
    judgements = read_matrix(tmp_path / "m.csv", ITEMS)
    assert judgements.labels == ["stone/b.png", "wood/a.jpg", "wood/b.jpg"]
    assert judgements.matrix.tolist() == [[1, 0, 0.25], [0, 1, 0.5], [0.25, 0.5, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b\na,1,0\nb,0,1", "Line 1.*several images"),
        (",a,c\na,1,0\nc,0,1", "'c' is no image"),
        (",a,b.png\na,1,7\nb.png,7,1", "Line 2.*'7' is not a similarity"),
        (",a,b.png\na,0,0.8\nb.png,0.8,0", "not distances"),
        (",a,b.png\na,1,0", "once across"),
        ("", "no table"),
    ],
)
def test_an_unclear_matrix_names_the_cause(text, message, tmp_path):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(SketchtexError, match=message):
        read_matrix(tmp_path / "m.csv", ITEMS)


def test_triplets_become_shares_of_wins(tmp_path):
    (tmp_path / "t.csv").write_text(
        "Who,Farther,Reference,Closer\n1,b.png,a,b.jpg\n2,b.png,a,b.jpg\n3,b.jpg,a,b.png"
    )
    judgements = read_triplets(tmp_path / "t.csv", ITEMS)
    assert judgements.triplets.tolist() == [[1, 2, 0], [1, 2, 0], [1, 0, 2]]
    np.testing.assert_allclose(
        judgements.matrix, [[1, 1 / 3, np.nan], [1 / 3, 1, 2 / 3], [np.nan, 2 / 3, 1]]
    )
