import cv2
import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image, ImageDraw

from observers import photograph
from sketchtex_rt import SketchtexError
from sketchtex_rt.study import marks
from sketchtex_rt.study.names import depicted
from sketchtex_rt.study.scan import scan_sheets
from sketchtex_rt.study.sheets import write_sheets

# Each image is a flat grey, by which the person who draws knows how many bars to make.
BARS = {"wood/oak.jpg": 1, "wood/oak-2.jpg": 2, "=1+1.png": 3, "石.png": 4, "undrawn.png": 0}
DOTS = 8  # to the millimetre


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    (folder / "wood").mkdir()
    for name, bars in BARS.items():
        Image.new("L", (40, 40), 20 + 40 * bars).save(folder / name)
    return folder


def filled_in(images, folder, top=10, paper="a4"):
    """Printed pages, with pencil bars that hang in the upper half of each box."""
    write_sheets(images, folder / "sheets.pdf", paper)
    with pdfium.PdfDocument(folder / "sheets.pdf") as document:
        pages = [page.render(DOTS * 25.4 / 72).to_pil().convert("L") for page in document]
    for page in pages:
        for homography in marks.find_boxes(np.asarray(page)):
            x, y = homography[:2, 2]
            for bar in range(page.getpixel((x - 50 * DOTS, y + 36 * DOTS)) // 40):
                left = x + (10 + 14 * bar) * DOTS
                ImageDraw.Draw(page).line(
                    (left, y + top * DOTS, left, y + (top + 20) * DOTS), 150, 4
                )
    return pages


@pytest.fixture(scope="module")
def pages(images, tmp_path_factory):
    return filled_in(images, tmp_path_factory.mktemp("printed"))


def bars_in(folder):
    found = {}
    for path in folder.rglob("*.png"):
        ink = np.asarray(Image.open(path).convert("L")) == 0
        found[path.relative_to(folder).as_posix()] = cv2.connectedComponents(ink.view("u1"))[0] - 1
    return found


EXPECTED = {"wood/oak.png": 1, "wood/oak-2.png": 2, "=1+1.png": 3, "石.png": 4}


@pytest.mark.parametrize("degrees", [14, 105, 187])
def test_a_rotated_shaded_sheet_scans_back_to_the_right_names(degrees, images, pages, tmp_path):
    rng, photos = np.random.default_rng(degrees), [tmp_path / "1.jpg", tmp_path / "2.jpg"]
    for page, path in zip(pages, photos, strict=True):
        Image.fromarray(photograph(page, degrees, rng, side=1700)).save(path)

    scanned = scan_sheets(photos, images, tmp_path / "out")

    assert bars_in(tmp_path / "out") == EXPECTED
    assert (scanned.blank, scanned.problems) == (1, [])
    rows, columns = np.nonzero(~np.asarray(Image.open(tmp_path / "out/wood/oak.png")))
    ends = np.array([columns.min(), columns.max(), rows.min(), rows.max()]) / 640 * 69 + 1.5
    np.testing.assert_allclose(ends, [10, 10, 10, 30], atol=1)


@pytest.mark.parametrize("name", ["scans.pdf", "scans.tif", "side-by-side.png"])
def test_every_page_of_a_file_is_read(name, images, pages, tmp_path):
    pages = [page.copy() for page in pages]  # Pillow leaves an encoder's settings on them.
    (tmp_path / "scans").mkdir()
    if name.endswith("png"):
        Image.fromarray(np.hstack(pages)).save(tmp_path / "scans" / name, compress_level=1)
    else:
        pages[0].save(tmp_path / "scans" / name, save_all=True, append_images=pages[1:])
    scan_sheets([tmp_path / "scans"], images, tmp_path / "out")
    assert bars_in(tmp_path / "out") == EXPECTED


def test_a_second_scan_adds_nothing_and_a_second_drawing_gets_a_free_name(images, pages, tmp_path):
    def scan(pictures):
        pictures = [picture.copy() for picture in pictures]
        pictures[0].save(tmp_path / "scan.tif", save_all=True, append_images=pictures[1:])
        return scan_sheets([tmp_path], images, tmp_path / "out")

    scan(pages)
    again = scan([Image.fromarray(photograph(p, 9, np.random.default_rng(0), 1700)) for p in pages])
    assert (again.written, again.repeated, again.problems) == ([], 4, [])
    scan(filled_in(images, tmp_path, top=40, paper="letter"))
    more = {"wood/oak-3.png": 1, "wood/oak-2-2.png": 2, "=1+1-2.png": 3, "石-2.png": 4}
    assert bars_in(tmp_path / "out") == EXPECTED | more


def test_what_cannot_be_read_is_named_and_the_rest_is_kept(images, pages, tmp_path):
    (tmp_path / "scans").mkdir()
    page = pages[0].copy()
    first, second, _ = (homography[:2, 2] for homography in marks.find_boxes(np.asarray(page)))
    for corner, size in ((first + np.array(marks.CODE_AT) * DOTS, 160), (second - (110, 10), 100)):
        ImageDraw.Draw(page).rectangle((*corner, *corner + size), 255)
    page.save(tmp_path / "scans/smudged.jpg")
    Image.new("L", (300, 400), 200).save(tmp_path / "scans/desk.jpg")
    for name in ("cut.jpg", "cut.pdf", "cut.tif"):
        (tmp_path / "scans" / name).write_text("not a scan")

    scanned = scan_sheets([tmp_path / "scans"], images, tmp_path / "out")

    assert len(scanned.written) + scanned.blank == 2  # Three marks are enough.
    assert len(scanned.problems) == 5
    for part in (
        "smudged.jpg has a box whose marks",
        "desk.jpg shows no box",
        "cut.pdf",
        "cut.jpg",
    ):
        assert part in " ".join(scanned.problems)
    elsewhere = scan_sheets([tmp_path / "scans/smudged.jpg"], images / "wood", tmp_path / "out")
    assert not elsewhere.written and "for no image of" in " ".join(elsewhere.problems)


def test_only_a_number_may_follow_the_name_of_a_sketch_s_image():
    found = [depicted(f"brick{end}.png", {"brick": "brick.jpg"}) for end in ("", "-12", "-red")]
    assert found == ["brick.jpg", "brick.jpg", None]


def test_printed_codes_never_change():
    assert marks.code_of("a") == "STX1:ZKLYCEWKDO64"
    assert marks.code_of("caf\u00e9") == marks.code_of("cafe\u0301")


def test_sketches_cannot_be_mixed_up_with_images(images, tmp_path):
    with pytest.raises(SketchtexError, match="would pass for images"):
        scan_sheets([], images, images / "wood")
    for name in ("a.png", "a.jpg"):
        Image.new("L", (4, 4)).save(tmp_path / name)
    with pytest.raises(SketchtexError, match="would share a name"):
        write_sheets(tmp_path, tmp_path / "sheets.pdf")
