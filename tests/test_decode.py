import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from sketchtex_rt import SketchtexError, _core
from sketchtex_rt.image.decode import SUFFIXES, decode
from sketchtex_rt.image.regions import centre_crop, regions_of

PICTURE = np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8)


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    0: lambda a: a,
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: a[::-1, ::-1],
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_exif_orientation_comes_out_upright(orientation, format):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = saved(Image.fromarray(STORED[orientation](PICTURE)), format, exif=exif)
    np.testing.assert_array_equal(decode(content, 64), PICTURE)
    np.testing.assert_array_equal(decode(Image.open(io.BytesIO(content)), 64), PICTURE)


@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (255, 0)])
def test_strokes_on_a_clear_canvas_show(ink, paper):
    canvas = np.zeros((20, 20, 4), np.uint8)
    canvas[10] = (ink, ink, ink, 255)
    pixels = decode(saved(Image.fromarray(canvas)), 64)
    assert (pixels[10] == ink).all()
    assert (pixels[:10] == paper).all()


@pytest.mark.parametrize(
    ("mode", "order", "format"), [("I;16", "<", "PNG"), ("I;16B", ">", "TIFF")]
)
def test_16_bit_grey_equals_its_8_bit_copy(mode, order, format):
    grey = PICTURE[..., 0]
    wide = (grey.astype(np.uint16) * 257).astype(f"{order}u2")
    np.testing.assert_array_equal(
        decode(saved(Image.frombytes(mode, (40, 24), wide.tobytes()), format), 64), grey
    )


def test_cmyk_and_a_profile_give_srgb():
    red = decode(saved(Image.new("CMYK", (16, 16), (0, 255, 255, 0)), "JPEG"), 64)
    np.testing.assert_allclose(red[8, 8], (255, 0, 0), atol=3)
    # sRGB with its red and blue primaries swapped, under another name.
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    profile = profile.replace("sRGB".encode("utf-16-be"), "xBGR".encode("utf-16-be"))
    blue = decode(saved(Image.new("RGB", (4, 4), "red"), icc_profile=profile), 64)
    np.testing.assert_allclose(blue[0, 0], (0, 0, 255), atol=3)


@pytest.mark.parametrize(
    "array",
    [
        PICTURE / 255,
        PICTURE.astype(np.float32),
        PICTURE.astype(np.int64),
        PICTURE.astype(np.uint16) * 257,
    ],
)
def test_arrays_in_any_usual_range(array):
    np.testing.assert_array_equal(decode(array, 64), PICTURE)


def png_header(width, height):
    chunk = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n\0\0\0\r"
        + chunk
        + struct.pack(">I", zlib.crc32(chunk))
        + b"\0\0\0\0IDAT"
    )


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (b"", "empty"),
        (b"hello, not a picture", "not an image"),
        (b"<html></html>", "not an image"),
        (saved(Image.fromarray(PICTURE), "JPEG")[:900], "truncated"),
        (png_header(20_000, 20_000), "limit"),
        (png_header(90_000, 90_000), "limit"),
        (np.zeros((3, 64, 64)), "shape"),
        (np.full((8, 8), np.nan), "NaN"),
        (7, "must be a path"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(source, reason):
    with pytest.raises(SketchtexError, match=reason):
        decode(source, 64)


def test_an_svg_shows_what_it_embeds_but_reads_no_other_file(tmp_path):
    import base64

    black = saved(Image.new("RGB", (8, 8)))
    (tmp_path / "private.png").write_bytes(black)

    def svg(target):
        return (
            '<svg xmlns="http://www.w3.org/2000/svg" xmlns:x="http://www.w3.org/1999/xlink" '
            f'viewBox="0 0 8 4"><image width="4" height="4" x:href="{target}"/></svg>'
        ).encode()

    assert decode(svg(tmp_path / "private.png"), 1024).min() == 255
    embedded = decode(svg(f"data:image/png;base64,{base64.b64encode(black).decode()}"), 1024)
    assert embedded.shape[1] == 2 * embedded.shape[0]
    assert embedded.mean() == pytest.approx(127.5, abs=2)


def test_every_sample_file_decodes(data):
    files = [path for path in (data / "formats").rglob("*") if path.suffix in SUFFIXES]
    assert len(files) == 241
    for path in files:
        assert centre_crop(decode(path, 32), 32).shape == (32, 32, 3), path


@given(st.integers(1, 300), st.integers(1, 300), st.integers(1, 64), st.booleans())
def test_resizing_matches_pillow(width, height, size, grey):
    # Mid tones only: Pillow clips between its two passes.
    pixels = np.random.default_rng(width).integers(64, 192, (height, width, 3), np.uint8)
    image = Image.fromarray(pixels[..., 0] if grey else pixels)
    expected = image.resize(
        (size, size), Image.Resampling.BICUBIC, _core.centre_square(width, height)
    )
    np.testing.assert_allclose(
        centre_crop(np.asarray(image), size),
        np.asarray(expected.convert("RGB")).astype(int),
        atol=2,
    )


@given(st.integers(1, 5000), st.integers(1, 5000), st.integers(1, 3))
def test_regions_are_squares_within_the_image(width, height, scales):
    left, top, right, bottom = np.array(regions_of(width, height, scales)).T
    np.testing.assert_allclose(right - left, bottom - top)
    assert min(left.min(), top.min()) >= 0
    assert right.max() <= width + 1e-6
    assert bottom.max() <= height + 1e-6
    assert len(left) <= (1, 37, 137)[scales - 1]
