"""Any image, as the upright 8-bit grey or sRGB pixels that a viewer would show."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from sketchtex_rt import _core
from sketchtex_rt._core import SketchtexError
from sketchtex_rt.arrays import Pixels
from sketchtex_rt.image.formats import SUFFIXES as SUFFIXES
from sketchtex_rt.image.formats import open_image
from sketchtex_rt.image.limits import MAX_PIXELS as MAX_PIXELS
from sketchtex_rt.image.limits import UnreadableImageError as UnreadableImageError
from sketchtex_rt.image.limits import check_bytes, check_pixels
from sketchtex_rt.threads import Budget

ImageSource = str | os.PathLike[str] | bytes | np.ndarray | Image.Image

_ORIENTATION = 0x0112
_STRIP_PIXELS = 2_000_000
# However many threads decode, they hold this many pixels at most, or one larger image.
_open_pixels = Budget(140_000_000)


def read_file(path: Path) -> bytes:
    check_bytes(path.stat().st_size, str(path))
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
    return decode_with_side(source, least_side, name)[0]


def decode_with_side(
    source: ImageSource, least_side: int, name: str = "the image"
) -> tuple[Pixels, int]:
    """Also the longer side at full size."""
    if isinstance(source, str | os.PathLike):
        name, source = str(source), read_source(source)
    if not isinstance(source, bytes | np.ndarray | Image.Image):
        raise SketchtexError(
            f"An image must be a path, bytes, an array or a PIL image, not {type(source).__name__}."
        )
    with _explained(name):
        if isinstance(source, bytes):
            check_bytes(len(source))
            image = open_image(io.BytesIO(source))
        else:
            image = _from_array(source) if isinstance(source, np.ndarray) else source
            check_pixels(*image.size)
        side = max(image.size)
        if image is not source:
            image.draft(None, (least_side, least_side))
        with _open_pixels.holding(image.width * image.height):
            image.load()
            orientation = image.getexif().get(_ORIENTATION)
            image = _in_srgb(_reduced(image, least_side), image.info.get("icc_profile"))
        if orientation in range(2, 9):  # After reducing, when there is far less to turn.
            image = Image.fromarray(np.asarray(image))  # Without the file's own metadata.
            image.getexif()[_ORIENTATION] = orientation
            ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image), side


def image_size(source: bytes | Path, name: str = "the image") -> tuple[int, int]:
    """The upright width and height, from the header alone."""
    with (
        _explained(name),
        io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file,
    ):
        image = open_image(file)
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
    except (MemoryError, ImportError):
        raise
    except Exception as error:  # Decoders raise all kinds of error on damaged files.
        reason = " ".join(str(error).split()).rstrip(".") or "it is damaged"
        raise UnreadableImageError(reason, name) from error


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.size == 0 or array.ndim < 2 or array.shape[2:] not in ((), (2,), (3,), (4,)):
        raise UnreadableImageError(
            f"its shape is {array.shape}, not [height, width] or [height, width, 1 to 4 channels]"
        )
    check_pixels(array.shape[1], array.shape[0])
    return Image.fromarray(array if array.dtype == np.uint8 else _to_8_bits(array, array.max()))


def _to_8_bits(array: np.ndarray, highest: float) -> Pixels:
    if array.dtype.kind == "u" and array.itemsize == 2:
        return (array >> 8).astype(np.uint8)
    # Other types do not say where white is: take the smallest usual range that holds the values.
    if not np.isfinite(highest):
        raise UnreadableImageError("it holds a NaN or an infinity")
    white = next((limit for limit in (1, 255, 65535) if highest <= 1.5 * limit), highest)
    return np.clip(array.astype(np.float32) * (255 / white) + 0.5, 0, 255).astype(np.uint8)


def _reduced(image: Image.Image, least_side: int) -> Image.Image:
    """In L, RGB, RGBA or CMYK. It converts a strip at a time, so as to make no full-size copy."""
    factor = max(1, min(image.size) // (2 * least_side))
    rows = factor * max(1, _STRIP_PIXELS // (factor * image.width))

    def strips() -> Iterator[Image.Image]:
        for top in range(0, image.height, rows):
            box = (0, top, image.width, min(top + rows, image.height))
            yield image if rows >= image.height else image.crop(box)

    highest = np.max([np.asarray(s).max() for s in strips()]) if image.mode in ("I", "F") else 0
    mode = _plain_mode(image)
    if mode == image.mode != "RGBA":
        return image.reduce(factor) if factor > 1 else image
    whole = Image.new(mode, (-(-image.width // factor), -(-image.height // factor)))
    for number, strip in enumerate(strips()):
        if strip.mode.startswith(("I", "F")):
            strip = Image.fromarray(_to_8_bits(np.asarray(strip), highest))
        whole.paste(strip.convert(mode).reduce(factor), (0, number * rows // factor))
    return whole


def _plain_mode(image: Image.Image) -> str:
    if image.mode.startswith(("I", "F")):
        return "L"
    if image.has_transparency_data:
        # Programs that write these formats often leave the fourth byte at zero, meaning nothing.
        unused = image.format in ("TGA", "DDS", "BMP") and image.mode == "RGBA"
        return "RGB" if unused and not image.getchannel("A").getbbox() else "RGBA"
    return {"1": "L", "L": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode == "RGBA":
        image = Image.fromarray(_core.flatten(np.asarray(image)))
    if profile and image.mode != "L":
        from sketchtex_rt.image.profiles import to_srgb

        image = to_srgb(image, profile)
    return image.convert("RGB") if image.mode == "CMYK" else image
