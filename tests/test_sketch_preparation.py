from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from drawings import drawn, on_paper, variations, zigzag_strokes
from sketchtex_rt import Like, SketchtexError, Strokes, _core
from sketchtex_rt.model.manifest import Preparation
from sketchtex_rt.query import prepare
from sketchtex_rt.synthetic import render
from sketchtex_rt.synthetic.motifs import MOTIFS

PREPARATION = Preparation(154, 2, tile_below=8, tile_share=0.5)
VARIATIONS = variations(zigzag_strokes())
ANGLE = np.linspace(0, 2 * np.pi, 60)
CIRCLE = 0.5 + 0.3 * np.c_[np.cos(ANGLE), np.sin(ANGLE)]


def views(source, kind="auto"):
    return prepare(Like(source, kind=kind), PREPARATION).angles[0]


def ink(view):
    return view.pixels[..., 0] < 128


@pytest.mark.parametrize("name", VARIATIONS)
def test_each_variation_becomes_the_clean_drawing(name):
    clean, varied = views(drawn(zigzag_strokes()))[0], views(VARIATIONS[name])[0]
    assert varied.is_sketch
    for a, b in ((clean, varied), (varied, clean)):
        assert ndimage.distance_transform_edt(~ink(a))[ink(b)].max() <= 2.5
    assert ink(varied).sum() == pytest.approx(ink(clean).sum(), rel=0.2)


@pytest.mark.parametrize("name", VARIATIONS)
def test_each_variation_keeps_the_hits(name, textures_index):
    clean, varied = textures_index.search_batch([drawn(zigzag_strokes()), VARIATIONS[name]])
    assert len({hit.id for hit in clean} & {hit.id for hit in varied}) >= 16


def test_a_speck_far_away_does_not_shrink_the_drawing():
    page = Image.new("L", (1000, 1000), 255)
    page.paste(drawn(zigzag_strokes(), 400))
    dusty = page.copy()
    dusty.paste(0, (950, 950, 960, 960))
    np.testing.assert_array_equal(views(dusty)[0].pixels, views(page)[0].pixels)


def test_one_touch_of_the_pen_is_a_round_dot():
    canvas = Image.new("L", (800, 800), 255)
    canvas.paste(0, (400, 400, 406, 406))
    for source in (canvas, Strokes([[[5, 5]]])):
        assert ink(views(source)[0]).mean() == pytest.approx(np.pi / 4, abs=0.03)


def test_light_strokes_along_the_border_are_still_ink():
    page = np.full((400, 400), 255, np.uint8)
    page[::57], page[-1] = 0, 0
    np.testing.assert_array_equal(views(255 - page)[0].pixels, views(page)[0].pixels)


def test_fills_stay_filled():
    board = np.kron(np.indices((4, 4)).sum(axis=0) % 2, np.full((100, 100), 255)).astype(np.uint8)
    assert ink(views(board)[0]).mean() == pytest.approx(0.5, abs=0.04)


def test_a_motif_drawn_once_is_also_tiled_and_a_full_page_is_not():
    page, tiled = views(drawn([CIRCLE]))
    assert ndimage.label(ink(page))[1] == 1
    assert ndimage.label(ink(tiled))[1] >= 16
    assert page.share + tiled.share == 1
    assert len(views(drawn(zigzag_strokes()))) == 1


def test_a_head_that_predicts_the_tiling_is_told_its_share():
    predicting = replace(PREPARATION, tile_in_head=True)
    for strokes, share in (([CIRCLE], 0.5), (zigzag_strokes(), 0)):
        (only,) = prepare(Like(drawn(strokes)), predicting).angles[0]
        assert (only.share, only.tile_share) == (1, share)
        np.testing.assert_array_equal(only.pixels, views(drawn(strokes))[0].pixels)


@pytest.mark.parametrize(
    "blank",
    [
        Image.new("RGB", (300, 200), "white"),
        Image.new("RGBA", (300, 200)),
        Image.new("L", (1, 1)),
        on_paper(Image.new("L", (600, 600), 255)),
        Strokes([]),
        Strokes([[]]),
    ],
)
def test_a_blank_canvas_is_called_blank(blank):
    with pytest.raises(SketchtexError, match="blank"):
        views(blank)


def test_photos_are_told_from_sketches_and_the_flag_overrides():
    rng = np.random.default_rng(5)
    assert all(views(render.sketch_of(motif(rng), rng))[0].is_sketch for motif in MOTIFS.values())
    assert not views(Image.new("RGB", (99, 99), "#b02020"))[0].is_sketch
    assert not views(drawn([CIRCLE]), "photo")[0].is_sketch
    noise = rng.integers(0, 256, (200, 200, 3), np.uint8)
    assert [views(noise, kind)[0].is_sketch for kind in ("auto", "sketch")] == [False, True]


@pytest.mark.parametrize(
    ("folder", "least", "most"),
    [
        ("objects/photo", 0, 0.01),
        ("textures/test", 0, 0.08),
        ("objects/sketch", 0.99, 1),
        ("sketches", 0.99, 1),
    ],
)
def test_real_pictures_are_told_apart(data, folder, least, most):
    from sketchtex_rt.image.decode import decode
    from sketchtex_rt.index.folder import image_files

    drawings = [
        _core.Drawing(decode(path, 1024), PREPARATION.style) for path in image_files(data / folder)
    ]
    assert least <= np.mean([drawing.looks_drawn for drawing in drawings]) <= most


@pytest.mark.parametrize(
    "strokes", [[[1, 2, 3]], [[[0, 0], [1]]], [[[0, np.inf]]], "abc", 5, [np.zeros((200_001, 2))]]
)
def test_bad_strokes_are_refused(strokes):
    with pytest.raises(SketchtexError, match="points"):
        views(Strokes(strokes))


@given(st.integers(1, 90), st.integers(1, 1500), st.booleans(), st.floats(0, 1), st.floats(0, 360))
def test_any_picture_gives_a_page_or_is_blank(height, width, colour, density, degrees):
    pixels = (
        np.random.default_rng(width).random((height, width, 3 if colour else 1)) > density
    ) * np.uint8(255)
    drawing = _core.Drawing(pixels, PREPARATION.style)
    if pixels.min() == pixels.max():
        assert drawing.blank
    if not drawing.blank:
        assert drawing.page(degrees).min() < 128
        assert drawing.tiled(degrees).shape == (154, 154, 3)


points = st.tuples(*[st.floats(-1e30, 1e30)] * 2)


@given(st.lists(st.lists(points, min_size=1, max_size=5), min_size=1, max_size=3))
def test_any_finite_strokes_leave_ink(strokes):
    assert all(ink(view).any() for view in views(Strokes(strokes)))
