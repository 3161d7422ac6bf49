import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from drawings import drawn, zigzag_strokes
from sketchtex_rt import Index, Like, SketchtexError, Strokes, contact_sheet, explain
from sketchtex_rt.synthetic import render
from sketchtex_rt.synthetic.motifs import MOTIFS


def classes(hits):
    return [hit.path.parent.name for hit in hits]


@pytest.mark.parametrize("motif", ["checks", "web", "zigzag"])
def test_a_sketch_finds_its_pattern(index, sketches, motif):
    hits = index.search(sketches / motif / "0.png", k=10)
    assert classes(hits[:4]) == [motif] * 4
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert 0 <= hits[-1].score < hits[0].score <= 1
    assert len(hits[0].layers) == len(index.model.manifest.layers)


def test_a_motif_drawn_once_finds_its_pattern(index, tmp_path):
    angle = np.linspace(0, 6.2, 40)
    (tmp_path / "circle.json").write_text(
        json.dumps([np.c_[np.cos(angle), np.sin(angle)].tolist()])
    )
    assert classes(index.search(tmp_path / "circle.json", k=3)) == ["dots"] * 3
    assert classes(index.search(Strokes(zigzag_strokes()[:1]), k=3)) == ["zigzag"] * 3


def test_every_form_of_a_query_gives_the_same_hits(index, zigzag):
    expected, image = index.search(zigzag), Image.open(zigzag)
    for form in (str(zigzag), zigzag.read_bytes(), image, np.asarray(image), image.convert("RGB")):
        assert index.search(form) == expected


def test_a_batch_and_threads_give_the_hits_of_single_searches(index, sketches, library):
    queries = [
        *sorted(sketches.glob("*/*.png")),
        Image.open(library / "web/0.jpg"),
        library / "dots/1.jpg",
    ]
    with ThreadPoolExecutor(4) as pool:
        singles = list(pool.map(index.search, queries))
    for batched, single in zip(index.search_batch(queries), singles, strict=True):
        assert [hit.id for hit in batched] == [hit.id for hit in single]
        assert [hit.score for hit in batched] == pytest.approx(
            [hit.score for hit in single], abs=1e-5
        )


def test_a_smaller_k_is_a_prefix_and_a_huge_k_is_everything(index, zigzag):
    everything = index.search(zigzag, k=100_000)
    assert len(everything) == len(index) == 42
    assert [hit.id for hit in index.search(zigzag, k=3)] == [hit.id for hit in everything[:3]]


def test_every_gallery_image_finds_itself_first(index):
    paths = list(index.paths().values())
    assert [hits[0].path for hits in index.search_batch(paths, k=1)] == paths
    decoded = [np.asarray(Image.open(path)) for path in paths]
    assert [hits[0].path for hits in index.search_batch(decoded, k=1, kind="photo")] == paths


def test_more_like_and_less_like(index, zigzag, library):
    def rank_of_web(hits):
        return np.mean([rank for rank, name in enumerate(classes(hits)) if name == "web"])

    photo = library / "web/0.jpg"
    more, plain, less = (index.search([zigzag, Like(photo, w)], k=42) for w in (1, 0, -0.5))
    assert rank_of_web(more) < rank_of_web(plain) < rank_of_web(less)
    assert index.search(plain[3], k=1)[0].id == plain[3].id


def test_the_path_filter_applies_before_top_k(index, zigzag):
    assert classes(index.search(zigzag, k=5, path="bricks")) == ["bricks"] * 5
    assert {hit.path.name for hit in index.search(zigzag, k=7, path="*/3.jpg")} == {"3.jpg"}


def test_the_minimum_score_cuts_the_list(index, zigzag):
    hits = index.search(zigzag)
    assert index.search(zigzag, min_score=hits[2].score) == hits[:3]


def test_colour_orders_the_images_of_one_pattern(tmp_path):
    pattern = drawn(zigzag_strokes(), 256, 16)
    colours = {"red": "#c02020", "green": "#20a030", "blue": "#2040c0"}
    for name, colour in colours.items():
        Image.composite(
            Image.new("RGB", (256, 256), colour), Image.new("RGB", (256, 256), "white"), pattern
        ).save(tmp_path / f"{name}.png")
    index = Index.build(tmp_path)
    for name in colours:
        assert index.search(drawn(zigzag_strokes()), colour=name)[0].path.stem == name


def test_any_angle_finds_a_turned_image(index, library):
    turned = np.rot90(np.asarray(Image.open(library / "bricks/0.jpg")))
    hit = index.search(turned, kind="photo", any_angle=True)[0]
    assert (hit.path, hit.angle) == (library / "bricks/0.jpg", 90)
    assert hit.score > 0.99 > index.search(turned, kind="photo")[0].score


def test_scales_find_a_motif_inside_a_large_print_with_its_box(tmp_path, sketches):
    rng = np.random.default_rng(1)
    for name in ("plain", "patched"):
        print_ = render.texture(MOTIFS["bricks"](rng), rng, 640)
        if name == "patched":
            print_.paste(render.texture(MOTIFS["web"](rng), rng, 320), (320, 0))
        print_.save(tmp_path / f"{name}.jpg")
    hits = Index.build(tmp_path, scales=2).search(sketches / "web/0.png")
    assert [hit.path.stem for hit in hits] == ["patched", "plain"]
    assert hits[0].box == (0.5, 0, 1, 0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must"),
        ({"k": 2.5}, "k must"),
        ({"k": 10**9}, "k must"),
        ({"colour": "blurple"}, "not a colour"),
        ({"min_score": 80}, "from 0 to 1"),
        ({"kind": "drawing"}, "choose from"),
        ({"path": "nowhere"}, "No indexed path"),
    ],
)
def test_bad_options_are_refused(index, zigzag, options, message):
    with pytest.raises(SketchtexError, match=message):
        index.search(zigzag, **options)


def test_pictures_show_the_hits_even_after_one_is_deleted(own_library, zigzag):
    index = Index.open(own_library)
    hits = index.search(zigzag, k=2)
    hits[1].path.unlink()
    sheet = np.asarray(contact_sheet([(zigzag, hits)]))
    expected = np.asarray(Image.open(hits[0].path).resize((160, 160)))
    assert abs(sheet[10:170, 190:350].astype(int) - expected).mean() < 3
    assert np.ptp(sheet[10:170, 360:520, 0]) == 0
    assert explain(index, zigzag, hits).size == (520, 390)


def test_turned_hits_are_explained_at_their_angles(index, zigzag):
    hits = index.search(zigzag, k=20, any_angle=True)
    assert any(hit.angle for hit in hits)
    assert explain(index, zigzag, hits) == explain(index, zigzag, hits, any_angle=True)


def test_the_runtime_never_imports_torch(library, zigzag):
    code = (
        "import sys, sketchtex_rt.cli; from sketchtex_rt import *;"
        f"Index.open({str(library)!r}).search({str(zigzag)!r});"
        "assert not {'torch', 'onnx', 'cv2', 'scipy', 'sketchtex_export'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
