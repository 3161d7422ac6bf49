"""Which files are images, and opening one as far as its header."""

import io
import re
from typing import BinaryIO

import PIL
from PIL import Image

from sketchtex_rt.image.limits import MAX_PIXELS, UnreadableImageError, check_pixels

# Files that were skipped are tried again when this changes. Raise the number with a new format.
DECODERS = f"1, Pillow {PIL.__version__}"
SUFFIXES = frozenset(
    ".apng .avif .bmp .dds .exr .gif .heic .heif .hif .j2k .jfif .jp2 .jpe .jpeg .jpg .mpo .pbm"
    " .pgm .png .pnm .ppm .psd .svg .tga .tif .tiff .webp".split()
)
# Their owners take them for images, so they are named as skipped.
UNREAD_SUFFIXES = frozenset(
    ".ai .arw .cr2 .cr3 .dng .eps .hdr .jxl .kra .ktx .ktx2 .nef .orf .psb .raf .rw2 .svgz .tx"
    " .xcf".split()
)
# For a file with no suffix: JPEG, PNG, GIF, WebP, TIFF, HEIC or AVIF.
SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|....ftyp(hei[cx]|avif|mif1)",
    re.DOTALL,
)
# Pillow's other formats include EPS, which it hands to Ghostscript to run.
_FORMATS = "JPEG PNG WEBP TIFF BMP GIF JPEG2000 PSD DDS PPM TGA".split()
_MARKUP = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff\0)?\s*<")

Image.preinit()
# Pillow's own limit refuses a 16,384-pixel square, which is a usual size for a texture.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def open_image(file: BinaryIO) -> Image.Image:
    """Goes by the content. A library loads when its format first turns up."""
    start, formats = file.read(1024), _FORMATS
    file.seek(0)
    if not start:
        raise UnreadableImageError("the file is empty")
    if _MARKUP.match(start):
        from sketchtex_rt.image.svg import render_svg

        file = io.BytesIO(render_svg(file.read()))
    elif start[4:8] == b"ftyp":
        import pillow_heif

        pillow_heif.register_heif_opener(thumbnails=False)
        formats = ["AVIF", "HEIF"]
    elif start.startswith(b"v/1\x01"):
        from sketchtex_rt.image.exr import ExrImage

        return ExrImage(file)
    try:
        image = Image.open(file, formats=formats)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UnreadableImageError(f"it is over the limit of {MAX_PIXELS:,} pixels") from None
    check_pixels(*image.size)
    return image
