"""Pages to print, with a box to draw in beside each texture."""

import io
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium
from PIL import Image, ImageDraw, ImageFont, ImageOps

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.arrays import Pixels
from sketchtex_rt.files import replacing
from sketchtex_rt.image.decode import decode
from sketchtex_rt.progress import progress_bar
from sketchtex_rt.study import marks
from sketchtex_rt.study.names import by_stem, image_names
from sketchtex_rt.study.similarity import MAX_ITEMS
from sketchtex_rt.threads import stream_map

PAPERS = {"a4": (210, 297), "letter": (215.9, 279.4)}  # millimetres, like all lengths here
PER_PAGE = 3
_DOTS = 8  # to the millimetre; about 200 dpi
_TEXTURE_LEFT = -marks.BOX - 16  # from the box
_PITCH = marks.BOX + 9
_INSTRUCTION = "Draw each picture in the box beside it. Leave the black marks clear."
_log = logging.getLogger("sketchtex")


def _dots(x: float, y: float) -> tuple[int, int]:
    return round(x * _DOTS), round(y * _DOTS)


def _paste_mark(page: Image.Image, mark: Pixels, left: float, top: float, side: float) -> None:
    enlarged = Image.fromarray(mark).resize(_dots(side, side), Image.Resampling.NEAREST)
    page.paste(enlarged, _dots(left, top))


def draw_page(folder: Path, names: Sequence[str], label: str, paper: str = "a4") -> Image.Image:
    """File names are not printed, since they could steer the drawing."""
    width, height = PAPERS[paper]
    page = Image.new("RGB", _dots(width, height), "white")
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(3.6 * _DOTS)
    right = marks.CODE_AT[0] + marks.CODE
    left, top = (width - _TEXTURE_LEFT - right) / 2, (height - PER_PAGE * _PITCH) / 2 + 10
    draw.text(_dots(left + _TEXTURE_LEFT, top - 8), _INSTRUCTION, "black", font, "ls")
    draw.text(_dots(left + right, top - 8), label, "#777777", font, "rs")
    side = round(marks.BOX * _DOTS)
    for name in names:
        try:
            texture = ImageOps.contain(Image.fromarray(decode(folder / name, side)), (side, side))
        except SketchtexError as error:
            _log.warning("Left off the sheets. %s", error)
            continue
        x, y = _dots(left + _TEXTURE_LEFT, top)
        page.paste(texture, (x + (side - texture.width) // 2, y + (side - texture.height) // 2))
        frame = _dots(left, top), _dots(left + marks.BOX, top + marks.BOX)
        draw.rectangle(frame, outline="#999999", width=2)
        for corner, (x, y) in enumerate(marks.MARKERS):
            _paste_mark(page, marks.marker_picture(corner), left + x, top + y, marks.MARKER)
        at = left + marks.CODE_AT[0], top + marks.CODE_AT[1]
        _paste_mark(page, marks.code_picture(name), *at, marks.CODE)
        top += _PITCH
    return page


def write_sheets(
    folder: Path, output: Path, paper: str = "a4", seed: int = 0, count: int | None = None
) -> int:
    """A PDF of the folder's images, or `count` of them, shuffled. Returns its number of pages."""
    if paper not in PAPERS:
        raise SketchtexError(f"There is no paper '{paper}'; choose from {', '.join(PAPERS)}.")
    if output.suffix.lower() != ".pdf":
        raise SketchtexError(f"Cannot write sheets to {output}; end its name in .pdf.")
    names = list(by_stem(image_names(folder), folder).values())
    names = [names[at] for at in np.random.default_rng(seed).permutation(len(names))[:count]]
    if len(names) > MAX_ITEMS:
        raise SketchtexError(f"Sheets take at most {MAX_ITEMS:,} images; choose some with --count.")
    pages = -(-len(names) // PER_PAGE)

    def jpeg(number: int) -> io.BytesIO:
        own, file = names[number * PER_PAGE :][:PER_PAGE], io.BytesIO()
        draw_page(folder, own, f"{number + 1} of {pages}", paper).save(file, "JPEG", quality=88)
        file.seek(0)
        return file

    points = [length / 25.4 * 72 for length in PAPERS[paper]]
    output.parent.mkdir(parents=True, exist_ok=True)
    with pdfium.PdfDocument.new() as document, progress_bar("Laying out pages") as report:
        for done, file in enumerate(stream_map(jpeg, range(pages)), 1):
            picture, page = pdfium.PdfImage.new(document), document.new_page(*points)
            picture.load_jpeg(file, inline=True)
            picture.set_matrix(pdfium.PdfMatrix().scale(*points))
            page.insert_obj(picture)
            page.gen_content()
            page.close()
            report(done, pages)
        with replacing(output) as draft:
            document.save(draft)
    return pages
