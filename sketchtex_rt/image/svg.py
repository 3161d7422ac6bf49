"""SVG drawings, rendered from their own content alone."""

import base64
import io
import re
from xml.etree import ElementTree

import resvg_py
from PIL import Image, UnidentifiedImageError

from sketchtex_rt.image.limits import UnreadableImageError

MAX_EMBEDDED_PIXELS = 64_000_000
_SVG = "http://www.w3.org/2000/svg"
_SIDE = 1024
_EMBEDDED = re.compile(r"\s*data:[\w/+.;=-]{0,60};base64,")


class _Cleaner:
    """Drops links to other files and to URLs, also within embedded drawings."""

    def __init__(self) -> None:
        self.has_text, self._pixels = False, 0

    def markup(self, content: bytes) -> str:
        try:
            root = ElementTree.fromstring(content.lstrip())
        except ElementTree.ParseError as error:
            raise UnidentifiedImageError from error
        if root.tag == "svg":
            root.set("xmlns", _SVG)
        elif root.tag != f"{{{_SVG}}}svg":
            raise UnidentifiedImageError
        for element in root.iter():
            self.has_text |= element.tag.endswith("text")
            for attribute in [name for name in element.attrib if name.endswith("href")]:
                if kept := self._target(element.tag, element.attrib.pop(attribute)):
                    element.set(attribute, kept)
        return ElementTree.tostring(root, encoding="unicode")

    def _target(self, tag: str, target: str) -> str | None:
        if not (prefix := _EMBEDDED.match(target)):
            # The renderer takes an image's "#name" for a file name too.
            inner = target.startswith("#") and not tag.lower().endswith("image")
            return target if inner else None
        try:
            content = base64.b64decode(target[prefix.end() :] + "==")
            if content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
                kind, content = "image/svg+xml", self.markup(content).encode()
            else:
                image = Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF", "WEBP"])
                kind = f"image/{(image.format or '').lower().replace('mpo', 'jpeg')}"
                self._pixels += image.width * image.height
        except (ValueError, OSError):
            return None  # A viewer, too, shows the rest.
        if self._pixels > MAX_EMBEDDED_PIXELS:
            raise UnreadableImageError(
                f"its embedded images are over the limit of {MAX_EMBEDDED_PIXELS:,} pixels"
            )
        return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def render_svg(content: bytes) -> bytes:
    """Returns a PNG."""
    cleaner = _Cleaner()
    markup = cleaner.markup(content)
    try:
        return bytes(
            resvg_py.svg_to_bytes(
                markup, width=_SIDE, height=_SIDE, dpi=96, skip_system_fonts=not cleaner.has_text
            )
        )
    except (Exception, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in the renderer, which would end the whole run.
        raise UnreadableImageError(f"it cannot be drawn ({error})") from error
