import io
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from skimage.color import rgb2lab
from skimage.measure import label

from photos import overlap, scene
from sketchtex_export import photo_sketch_reference as reference
from sketchtex_export.saliency_scores import max_f_and_mae
from sketchtex_rt import SketchtexError, Subject, _core, pseudo_sketch, saliency
from sketchtex_rt.photo_sketch.methods import NATIVE_METHODS, SALIENCY_METHODS, SKETCH_METHODS

sizes = st.tuples(st.integers(20, 500), st.integers(20, 500))


def near(mask, reach):
    return ndimage.maximum_filter(mask, 2 * reach + 1)


@settings(max_examples=15)
@given(st.integers(0, 2**32), sizes)
def test_every_stage_matches_the_reference_on_the_same_superpixels(seed, size):
    found = _core.Superpixels(scene(seed, size)[0])
    labels, colours = found.labels.astype(int), found.colours
    chain = reference.Chain(reference.graph(labels, colours), reference.border(labels))
    np.testing.assert_allclose(found.probabilities(), chain.probabilities(), rtol=0, atol=1e-6)
    np.testing.assert_allclose(found.probabilities().sum(axis=1), 1, rtol=0, atol=1e-12)
    for method in _core.SaliencyMethod:
        expected = reference.stages(labels, colours, sun=method.name == "SUN")
        np.testing.assert_allclose(found.stages(method), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("noise", [0, 256])
def test_superpixels_are_connected_and_hold_their_mean_lab_colour(noise):
    height, width = _core.Superpixels(scene()[0]).labels.shape
    small = scene(size=(width, height))[0]
    small += np.random.default_rng(0).integers(0, noise or 1, small.shape, np.uint8)
    # Whole multiples, so that the working copy is `small` exactly.
    found = _core.Superpixels(small.repeat(2, axis=0))
    labels = found.labels
    assert labels.shape == (height, width)
    assert 200 < label(labels, background=-1, connectivity=1).max() == len(found.colours) < 260
    means = [rgb2lab(small)[labels == number].mean(axis=0) for number in range(len(found.colours))]
    np.testing.assert_allclose(found.colours, means, atol=0.01)


def test_gabor_the_guided_filter_and_the_lines_match_the_reference():
    photo, mask = scene()
    photo[120:180, 170:200] = 255
    grey, levels = photo @ (0.299, 0.587, 0.114) / 255, saliency(photo)
    refined, _ = _core.subject_stages(photo, levels)
    np.testing.assert_allclose(refined, reference.gabor(levels.astype(float)), atol=1e-5)

    expected, ink = reference.lines(grey, levels.astype(float)), pseudo_sketch(photo) < 128
    assert near(ink, 1)[expected].mean() > 0.97 < near(expected, 1)[ink].mean()

    superpixels, values = Subject(photo, "sun").stages()
    unfiltered = _core.map_to_pixels(values[-1][superpixels.labels], 400, 300) / 255
    np.testing.assert_allclose(
        saliency(photo, "sun"), reference.guided(unfiltered, grey), atol=0.005
    )
    assert overlap(reference.saliency(photo) > 0.5, mask) > 0.9


@pytest.mark.parametrize("method", SALIENCY_METHODS)
def test_the_subject_is_found_and_drawn_without_its_clutter(method):
    photo, mask = scene()
    subject = Subject(photo, method)
    assert overlap(subject.mask(), mask) > 0.9
    ink, outline = subject.sketch() < 128, mask & near(~mask, 1)
    assert near(ink, 3)[outline].mean() > 0.95
    assert near(mask, 5)[ink].mean() > 0.9
    assert (subject.sketch().min(), np.median(subject.sketch())) == (0, 255)


def test_canny_draws_the_ground_too_and_on_the_map_only_the_outline():
    photo, mask = scene()
    photo[:, 20:23] = photo[:, 40:43] = 0
    photo[150:153, 170:230] = 0
    plain, on_map = (pseudo_sketch(photo, method) < 128 for method in ("canny", "saliency-canny"))
    assert plain[:, :50].sum() > 500
    assert near(mask, 5)[on_map].mean() > 0.9


@pytest.mark.parametrize("method", SKETCH_METHODS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 3), (300, 400, 3), (2, 3000)])
def test_a_flat_image_has_no_subject(method, shape):
    subject = Subject(np.full(shape, 77, np.uint8), method)
    assert subject.map().shape == subject.sketch().shape == shape[:2]
    assert (subject.map().max(), subject.sketch().min()) == (0, 255)


@settings(max_examples=25)
@given(
    st.sampled_from([1, 2, 3, 17, 700, 20_000]),
    st.sampled_from([1, 2, 5, 33]),
    st.booleans(),
    st.sampled_from([(), (1,), (3,), (4,)]),
    st.sampled_from(SKETCH_METHODS),
)
def test_any_shape_gives_results_of_that_shape(long, short, tall, channels, method):
    shape = (long, short) if tall else (short, long)
    noise = np.random.default_rng(long).integers(0, 256, shape + channels, np.uint8)
    subject = Subject(noise, method)
    assert subject.map().shape == subject.sketch().shape == subject.cut_out().shape[:2] == shape
    assert np.isfinite(subject.stages()[1]).all()


def test_grey_and_a_subject_that_touches_every_border():
    photo, mask = scene()
    photo[mask] = 240
    assert overlap(saliency(photo[..., 1]) > 0.5, mask) > 0.9
    levels = saliency(scene(radius=0.52)[0])
    assert (levels.shape, levels.min(), levels.max()) == ((300, 400), 0, 1)


def test_fifty_megapixels():
    photo, mask = scene()
    subject = Subject(photo.repeat(20, axis=0).repeat(21, axis=1))
    assert subject.map().shape == subject.sketch().shape == (6000, 8400)
    assert overlap(subject.mask()[10::20, 10::21], mask) > 0.95
    assert near(mask, 5)[subject.sketch()[10::20, 10::21] < 128].mean() > 0.9


def test_every_kind_of_source_and_a_batch_give_the_same_result(tmp_path):
    photos = [scene(seed)[0] for seed in range(5)]
    Image.fromarray(photos[0]).save(path := tmp_path / "photo.png")
    sources = [path, str(path), path.read_bytes(), Image.open(path), photos[0] / 255]
    for convert in (saliency, pseudo_sketch):
        singly = [convert(photo) for photo in photos]
        np.testing.assert_array_equal(convert(photos), singly)
        np.testing.assert_array_equal(convert(np.stack(photos)), singly)
        np.testing.assert_array_equal(convert(sources), [singly[0]] * 5)
        assert convert([]) == []


def test_a_turned_photo_comes_back_upright_and_max_side_reduces_it():
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(scene()[0]).save(file, "JPEG", exif=exif)
    assert saliency(file.getvalue()).shape == (400, 300)
    assert pseudo_sketch(file.getvalue(), max_side=100).shape == (100, 75)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "canny"}, "choose from markov, deep, sun"),
        ({"max_side": 0}, "max_side"),
        ({"image": b"text"}, "not an image"),
        ({"image": np.zeros((0, 5, 3), np.uint8)}, "its shape"),
        ({"image": np.full((5, 5), np.nan)}, "NaN"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(SketchtexError, match=message):
        saliency(**{"image": scene()[0], **arguments})


def test_every_instruction_set_gives_the_same_bytes():
    script = (
        "import zlib, photos, sketchtex_rt as s\n"
        f"for m in {list(NATIVE_METHODS)}:\n"
        "    for size in (401, 299), (1300, 900):\n"
        "        one = s.Subject(photos.scene(size=size)[0], m)\n"
        "        print(zlib.crc32(one.map()), zlib.crc32(one.sketch()))"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=os.path.dirname(__file__),  # noqa: PTH120
            env=os.environ | {"SKETCHTEX_ISA": name},
        )
        for name in _core.instruction_sets()
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(
    ("method", "least_f", "most_error"), [("markov", 0.72, 0.18), ("deep", 0.85, 0.11)]
)
def test_against_peoples_masks(data, method, least_f, most_error):
    photos, masks = (sorted((data / "saliency" / part).iterdir()) for part in ("images", "masks"))
    maps = [np.uint8(255 * levels + 0.5) for levels in saliency(photos, method)]
    f, error = max_f_and_mae(maps, [np.asarray(Image.open(p).convert("L")) > 127 for p in masks])
    assert f >= least_f
    assert error <= most_error
