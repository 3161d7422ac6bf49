import io
import struct
import zlib

import numpy as np
import OpenEXR
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from sketchtex_rt import SketchtexError, _core
from sketchtex_rt.image.decode import decode, image_size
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
    assert image_size(content) == (40, 24)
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


def exr(channels, **header):
    file = io.BytesIO()
    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION, **header}, channels).write(file)
    return file.getvalue()


def linear(picture, dtype=np.float16):
    level = picture / 255
    return np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4).astype(dtype)


TALL = np.tile(PICTURE, (25, 1, 1))
TILES = OpenEXR.TileDescription()


@pytest.mark.parametrize(
    ("channels", "header", "expected"),
    [
        ({"RGB": linear(TALL)}, {}, TALL),
        ({"RGB": linear(TALL)}, {"type": OpenEXR.tiledimage, "tiles": TILES}, TALL),
        ({"RGB": linear(PICTURE, np.float32)}, {"dataWindow": ((-5, 7), (34, 30))}, PICTURE),
        ({"Y": linear(PICTURE[..., 0])}, {}, PICTURE[..., 0]),
        ({f"beauty.{c}": linear(PICTURE[..., n]) for n, c in enumerate("RGB")}, {}, PICTURE),
        (
            {"RGB": np.array([[[np.nan, np.inf, -1], [9, 1, 0]]], "f2")},
            {},
            [[[0, 255, 0], [255, 255, 0]]],
        ),
        ({"RGBA": np.array([[[0.5, 0, 0, 0.5]]], "f2")}, {}, [[[255, 127, 127]]]),
    ],
    ids="half tiled float grey layer out-of-range alpha".split(),
)
def test_exr_comes_out_in_srgb(channels, header, expected):
    np.testing.assert_array_equal(decode(exr(channels, **header), 64), expected)


def test_a_cut_exr_is_named_and_leaves_stdout_alone(capfd):
    content = exr({"RGB": linear(TALL)})
    for length in (9, 400, len(content) // 2):
        with pytest.raises(SketchtexError, match="truncated"):
            decode(content[:length], 64)
    assert capfd.readouterr().out == ""


def psd(picture):
    height, width = picture.shape[:2]
    header = struct.pack(">4sH6xHIIHH12xH", b"8BPS", 1, 3, height, width, 8, 3, 0)
    return header + picture.transpose(2, 0, 1).tobytes()


FEW_COLOURS = PICTURE // 128 * 255
FRAMES = {"save_all": True, "append_images": [Image.new("RGB", (40, 24), "teal")]}


@pytest.mark.parametrize(
    "content",
    [
        *(saved(Image.fromarray(FEW_COLOURS), kind, **FRAMES) for kind in ("GIF", "PNG", "TIFF")),
        saved(Image.fromarray(FEW_COLOURS), "WEBP", lossless=True, **FRAMES),
        saved(Image.fromarray(FEW_COLOURS).quantize(8)),
        saved(Image.fromarray(FEW_COLOURS), "TGA", compression="tga_rle"),
        saved(Image.fromarray(np.dstack([FEW_COLOURS, 0 * PICTURE[..., 0]])), "TGA"),
        saved(Image.fromarray(FEW_COLOURS).convert("CMYK"), "TIFF"),
        psd(FEW_COLOURS),
    ],
    ids="gif apng tiff webp palette tga tga-unused-alpha cmyk psd".split(),
)
def test_each_format_gives_its_first_frame(content):
    np.testing.assert_array_equal(decode(content, 64), FEW_COLOURS)


@pytest.mark.parametrize("format", ["AVIF", "HEIF", "WEBP", "JPEG"])
def test_lossy_formats_come_out_upright_in_their_colours(format):
    pillow_heif.register_heif_opener()
    upright = np.zeros((64, 96, 3), np.uint8)
    upright[:32, :48], upright[32:] = (200, 40, 40), (30, 90, 180)
    exif = Image.Exif()
    exif[0x0112] = 6
    content = saved(Image.fromarray(STORED[6](upright)), format, exif=exif.tobytes(), quality=95)
    assert image_size(content) == (96, 64)
    assert np.abs(decode(content, 64) - upright.astype(int)).mean() < 4


def test_interlaced_pngs_equal_their_plain_twins(data):
    interlaced = sorted(data.glob("formats/pngsuite/**/basi*.png"))
    assert len(interlaced) == 15
    for path in interlaced:
        plain = path.with_name(path.name.replace("basi", "basn"))
        np.testing.assert_array_equal(decode(path, 64), decode(plain, 64))


@pytest.mark.parametrize("mode", ["1", "P", "LA", "I;16", "F"])
def test_reducing_by_strips_gives_what_reducing_the_whole_does(mode, monkeypatch):
    grey = Image.fromarray(TALL[:599, :, 0])
    image = (
        Image.fromarray(np.asarray(grey) * np.uint16(257)) if mode == "I;16" else grey.convert(mode)
    )
    monkeypatch.setattr("sketchtex_rt.image.decode._STRIP_PIXELS", 1000)
    expected = (image.convert("L") if mode == "1" else grey).reduce(4)
    np.testing.assert_array_equal(np.atleast_3d(decode(image, 5))[..., 0], expected)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.tif").open("wb") as file:
        file.truncate(2_000_000_001)
    with pytest.raises(SketchtexError, match="limit of 2 GB"):
        decode(tmp_path / "huge.tif", 64)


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

    def holding(content):
        return svg(f"data:image/svg+xml;base64,{base64.b64encode(content).decode()}")

    secret = tmp_path / "private.png"
    filtered = svg("").replace(
        b"<image",
        f'<filter id="f"><feImage href="{secret}"/></filter><rect width="4" height="4" '
        'filter="url(#f)"/><image'.encode(),
    )
    for content in (holding(svg(secret)), filtered, svg(secret).decode().encode("utf-16")):
        assert decode(content, 1024).min() == 255
    (tmp_path / "private.txt").write_text("black")
    entity = (
        f'<!DOCTYPE svg [<!ENTITY e SYSTEM "{tmp_path}/private.txt">]><svg><text>&e;</text></svg>'
    )
    with pytest.raises(SketchtexError, match="not an image"):
        decode(entity.encode(), 64)
    with pytest.raises(SketchtexError, match="embedded images are over the limit"):
        decode(holding(png_header(9000, 9000)), 64)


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
