"""From scans or photos of the sheets to sketches."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
import pypdfium2 as pdfium
from PIL import Image, ImageSequence

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.arrays import Doubles, Pixels
from sketchtex_rt.files import replacing
from sketchtex_rt.image.decode import decode
from sketchtex_rt.index.folder import list_folder
from sketchtex_rt.study import marks
from sketchtex_rt.study.names import by_stem, image_names, natural_order
from sketchtex_rt.threads import stream_map

SKETCH_SIDE = 640
_PAGE_SIDE = 2600  # pixels along a page, beyond which a sketch gains nothing
_INSET = 1.5  # millimetres, to clear the printed frame
_MARGIN = 30  # pixels around the sketch, which reach past the frame but not to the marks
_FAINTEST = 0.055  # of the paper's tone
# In pixels of ink: the least that makes a stroke, one that barely shows, and a drawing.
_SPECK, _FAINT_SPECK, _BLANK = 12, 100, 120

Box = tuple[str | None, Pixels | None]  # its code and its drawing, each if there is one


@dataclass
class Scanned:
    written: list[Path] = field(default_factory=list)
    blank: int = 0
    repeated: int = 0  # drawings that the folder has already
    problems: list[str] = field(default_factory=list)


def binarise(grey: Pixels, homography: Doubles) -> Pixels | None:
    """The box's strokes, black on white; None if it is empty."""
    # The bare paper just outside the frame tells shading by hand from shadow.
    step = (marks.BOX - 2 * _INSET) / SKETCH_SIDE
    corner, side = _INSET - _MARGIN * step, SKETCH_SIDE + 2 * _MARGIN
    box = marks.straightened(grey, homography, (corner, corner), side * step, side)
    inside = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    paper = marks.paper_tone(box, SKETCH_SIDE // 3)[inside].astype(np.float32)
    darkness = paper - cv2.GaussianBlur(box.astype(np.float32), (0, 0), 0.9)[inside]
    # The lightest third is bare paper even in a dense drawing, and tells how grainy that is.
    low, usual = np.percentile(darkness[::3, ::3], (5, 30))
    floor = np.maximum(_FAINTEST * paper, usual + 5 * (usual - low))
    # A stroke ends at half of its own darkness, so that light and heavy ones keep their widths.
    ink = darkness > np.maximum(floor, cv2.dilate(darkness, np.ones((9, 9), np.uint8)) / 2)
    count, parts, sizes, _ = cv2.connectedComponentsWithStats(ink.astype(np.uint8))
    clear = np.bincount(parts[darkness > 1.5 * floor], minlength=count) > 0
    areas = sizes[:, cv2.CC_STAT_AREA]
    kept = (areas >= np.where(clear, _SPECK, _FAINT_SPECK)) & (np.arange(count) > 0)
    if areas[kept].sum() < _BLANK:
        return None
    return np.where(kept, 0, 255).astype(np.uint8)[np.asarray(parts, np.int32)]


def _boxes(page: Pixels) -> list[Box]:
    grey = page if page.ndim == 2 else np.asarray(cv2.cvtColor(page, cv2.COLOR_RGB2GRAY), np.uint8)
    if (scale := _PAGE_SIDE / max(grey.shape)) < 0.8:
        grey = np.asarray(cv2.resize(grey, None, None, scale, scale, cv2.INTER_AREA), np.uint8)
    found: list[Box] = []
    for homography in marks.find_boxes(grey):
        if homography is None:
            found.append((None, None))
            continue
        found.append((marks.read_code(grey, homography), binarise(grey, homography)))
    return found


def _pages(path: Path) -> Iterator[Pixels | Path]:
    """Scanners put many pages in one PDF or TIFF. Other files are left for a worker to decode."""
    if path.suffix.lower() == ".pdf":
        with pdfium.PdfDocument(path) as document:
            for page in document:
                bitmap = page.render(_PAGE_SIDE / max(page.get_size()), grayscale=True)
                yield np.array(bitmap.to_pil())
                page.close()
    elif path.suffix.lower() in (".tif", ".tiff"):
        with Image.open(path, formats=["TIFF"]) as image:
            yield from (decode(frame, _PAGE_SIDE // 2) for frame in ImageSequence.Iterator(image))
    else:
        yield path


def _files(sources: Sequence[Path], others: Sequence[Path]) -> list[Path]:
    """A folder of scans may also hold the `others`: the images, and the sketches so far."""
    files = []
    for source in sources:
        if not source.exists():
            raise SketchtexError(f"{source} does not exist; check the path.")
        if not source.is_dir():
            files.append(source)
            continue
        within = [other for other in others if source.resolve() in other.parents]
        found = [
            *(source / name for name in list_folder(source).images),
            *source.rglob("[!.]*.[pP][dD][fF]"),
        ]
        scans = [path for path in found if not any(map(path.resolve().is_relative_to, within))]
        files += sorted(scans, key=lambda path: natural_order(str(path)))
    return files


def _same_drawing(a: Pixels, b: Pixels) -> bool:
    """Two scans of one box agree far better than two drawings of one texture."""
    small = [cv2.resize(picture, (80, 80), None, 0, 0, cv2.INTER_AREA) for picture in (a, b)]
    detail = [(p - cv2.GaussianBlur(p.astype(float), (0, 0), 3)).ravel() for p in small]
    return bool(detail[0] @ detail[1] >= 0.8 * np.linalg.norm(detail, axis=1).prod())


def _store(sketch: Pixels, stem: str, output: Path, photos: dict[str, str]) -> Path | None:
    """Under the first free name that is no other photo's, unless it is there already."""
    others = (f"{stem}-{n}" for n in itertools.count(2) if f"{stem}-{n}" not in photos)
    for name in itertools.chain([stem], others):
        path = output / f"{name}.png"
        if not path.exists():
            break
        if _same_drawing(sketch, np.asarray(Image.fromarray(decode(path, 80)).convert("L"))):
            return None
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        Image.fromarray(sketch > 0).save(draft)
    return path


def scan_sheets(sources: Sequence[Path], images: Path, output: Path) -> Scanned:
    """`images` is the folder that the sheets were printed from. No file is overwritten."""
    if output.resolve().is_relative_to(images.resolve()):
        raise SketchtexError(f"In {output} sketches would pass for images; give -o another folder.")
    photos, result = by_stem(image_names(images), images), Scanned()
    stems = {marks.code_of(name): stem for stem, name in photos.items()}

    def pages() -> Iterator[tuple[str, Pixels | Path]]:
        for path in _files(sources, [images.resolve(), output.resolve()]):
            try:
                for number, page in enumerate(_pages(path), 1):
                    yield str(path) if page is path else f"Page {number} of {path}", page
            except (
                pdfium.PdfiumError,
                Image.DecompressionBombError,
                OSError,
                SketchtexError,
            ) as error:
                result.problems.append(f"Cannot read {path}: {str(error).rstrip('.')}.")

    def read(page: tuple[str, Pixels | Path]) -> tuple[str, list[Box]]:
        try:
            return page[0], _boxes(decode(page[1], _PAGE_SIDE // 2))
        except SketchtexError as error:
            result.problems.append(str(error))
            return "", []

    for where, boxes in stream_map(read, pages()):
        if where and not boxes:
            result.problems.append(f"{where} shows no box with its four black marks.")
        for code, sketch in boxes:
            if code is None:
                problem = "whose marks are hidden or blurred; scan it again"
                result.problems.append(f"{where} has a box {problem}.")
            elif code not in stems:
                problem = f"for no image of {images}; was one renamed, or is it another folder?"
                result.problems.append(f"{where} has a box {problem}")
            elif sketch is None:
                result.blank += 1
            elif path := _store(sketch, stems[code], output, photos):
                result.written.append(path)
            else:
                result.repeated += 1
    return result
