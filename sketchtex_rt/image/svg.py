"""SVG drawings, rendered from their own content alone."""

from xml.etree import ElementTree

import resvg_py
from PIL import UnidentifiedImageError

_SVG = "http://www.w3.org/2000/svg"
_SIDE = 1024


def render_svg(content: bytes) -> bytes:
    """Returns a PNG. Links to other files and to URLs are dropped first."""
    try:
        root = ElementTree.fromstring(content.lstrip())
    except ElementTree.ParseError as error:
        raise UnidentifiedImageError from error
    if root.tag == "svg":
        root.set("xmlns", _SVG)
    elif root.tag != f"{{{_SVG}}}svg":
        raise UnidentifiedImageError
    has_text = False
    for element in root.iter():
        has_text |= element.tag.endswith("text")
        for attribute, target in list(element.attrib.items()):
            # The renderer takes an image's "#name" for a file name too.
            inner = target.startswith("#") and not element.tag.endswith("image")
            embedded = target.startswith("data:image/") and ";base64," in target[:40]
            if attribute.endswith("href") and not (inner or embedded):
                del element.attrib[attribute]
    markup = ElementTree.tostring(root, encoding="unicode")
    return bytes(
        resvg_py.svg_to_bytes(
            markup, width=_SIDE, height=_SIDE, dpi=96, skip_system_fonts=not has_text
        )
    )
