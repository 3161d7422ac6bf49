"""Any image, as the upright 8-bit grey or sRGB pixels that a viewer would show."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import PIL
from PIL import Image, ImageOps, UnidentifiedImageError

from sketchtex_rt import _core
from sketchtex_rt._core import SketchtexError
from sketchtex_rt.arrays import Pixels

ImageSource = str | os.PathLike[str] | bytes | np.ndarray | Image.Image

# Files that were skipped are tried again when this changes. Raise the number with a new format.
DECODERS = f"1, Pillow {PIL.__version__}"
MAX_PIXELS = 300_000_000
MAX_FILE_BYTES = 2_000_000_000
SUFFIXES = frozenset(
    ".apng .avif .bmp .dds .gif .heic .heif .hif .j2k .jfif .jp2 .jpe .jpeg .jpg .mpo .pbm .pgm"
    " .png .pnm .ppm .psd .svg .tga .tif .tiff .webp".split()
)
# Pillow's other formats include EPS, which it hands to Ghostscript to run.
_FORMATS = "JPEG PNG WEBP TIFF BMP GIF AVIF JPEG2000 PSD DDS PPM TGA".split()
_ORIENTATION = 0x0112

Image.preinit()
# Pillow's own limit refuses a 16,384-pixel square, which is a usual size for a texture.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class UnreadableImageError(SketchtexError):
    """The content is at fault, so a second try would fail too."""

    def __init__(self, reason: str, name: str = "the image") -> None:
        super().__init__(f"Cannot read {name}: {reason}.")
        self.reason = reason


def read_file(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableImageError("the file is over the limit of 2 GB", str(path))
    return path.read_bytes()


def read_source(path: str | os.PathLike[str]) -> bytes:
    try:
        return read_file(Path(path))
    except OSError as error:
        raise SketchtexError(f"Cannot read {path}: {error.strerror}; check the path.") from error


def decode(source: ImageSource, least_side: int, name: str = "the image") -> Pixels:
    """Returns [height, width] or [height, width, 3].

    A large image may come back smaller, but its short side stays at `least_side` or more.
    """
    if isinstance(source, str | os.PathLike):
        name, source = str(source), read_source(source)
    if not isinstance(source, bytes | np.ndarray | Image.Image):
        raise SketchtexError(
            f"An image must be a path, bytes, an array or a PIL image, not {type(source).__name__}."
        )
    with _explained(name):
        if isinstance(source, bytes):
            image = _open(io.BytesIO(source))
            image.draft(None, (least_side, least_side))
            ImageOps.exif_transpose(image, in_place=True)
        elif isinstance(source, np.ndarray):
            image = _from_array(source)
        else:
            image = ImageOps.exif_transpose(source)
        return _to_pixels(image, least_side)


def image_size(source: bytes | Path, name: str = "the image") -> tuple[int, int]:
    """The upright width and height, from the header alone."""
    with (
        _explained(name),
        io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file,
    ):
        image = _open(file)
        # Pillow turns a TIFF's size itself, and would decode a PNG to look for late EXIF data.
        turned = "exif" in image.info and image.getexif().get(_ORIENTATION) in (5, 6, 7, 8)
        return (image.height, image.width) if turned else image.size


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UnreadableImageError as error:
        raise UnreadableImageError(error.reason, name) from None
    except UnidentifiedImageError:
        raise UnreadableImageError("it is not an image in a known format", name) from None
    except MemoryError:
        raise
    except Exception as error:  # Decoders raise all kinds of error on damaged files.
        raise UnreadableImageError(" ".join(str(error).split()).rstrip("."), name) from error


def _open(file: BinaryIO) -> Image.Image:
    start = file.read(1024)
    file.seek(0)
    if not start:
        raise UnreadableImageError("the file is empty")
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        from sketchtex_rt.image.svg import render_svg

        file = io.BytesIO(render_svg(file.read()))
    formats = _FORMATS
    if start[4:8] == b"ftyp":
        import pillow_heif

        pillow_heif.register_heif_opener(thumbnails=False)
        formats = ["AVIF", "HEIF"]
    image = Image.open(file, formats=formats)
    if image.width * image.height > MAX_PIXELS:
        raise UnreadableImageError(
            f"{image.width} x {image.height} is over the limit of {MAX_PIXELS:,} pixels"
        )
    return image


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.size == 0 or array.ndim < 2 or array.shape[2:] not in ((), (2,), (3,), (4,)):
        raise UnreadableImageError(
            f"its shape is {array.shape}, not [height, width] or [height, width, 1 to 4 channels]"
        )
    return Image.fromarray(_to_8_bits(array))


def _to_8_bits(array: np.ndarray) -> Pixels:
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind == "u" and array.itemsize == 2:
        return (array >> 8).astype(np.uint8)
    # Other types do not say where white is: take the smallest usual range that holds the values.
    highest = array.max()
    if not np.isfinite(highest):
        raise UnreadableImageError("it holds a NaN or an infinity")
    white = next((limit for limit in (1, 255, 65535) if highest <= 1.5 * limit), highest)
    return np.clip(array.astype(np.float32) * (255 / white) + 0.5, 0, 255).astype(np.uint8)


def _to_pixels(image: Image.Image, least_side: int) -> Pixels:
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_to_8_bits(np.asarray(image)))
    elif image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
    elif image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    if (factor := min(image.size) // (2 * least_side)) > 1:
        image = image.reduce(factor)
    if image.mode == "RGBA":
        image = Image.fromarray(_core.flatten(np.asarray(image)))
    if profile and image.mode != "L":
        from sketchtex_rt.image.profiles import to_srgb

        image = to_srgb(image, profile)
    return np.asarray(image.convert("RGB") if image.mode == "CMYK" else image)
