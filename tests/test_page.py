import base64
import re
import shutil
import threading

import pytest
from PIL import Image
from playwright.sync_api import expect

from browsing import PHONE, chromium, serving, visiting
from sketchtex_rt import Index
from sketchtex_rt.service.app import service_app
from tiny import TINY_MODEL

expect.set_options(timeout=30_000)
ZIGZAG = [(0.1 + 0.1 * step, 0.4 + 0.16 * (step % 2)) for step in range(9)]


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def url(index):
    with serving(service_app(index, read_only=True)) as address:
        yield address


@pytest.fixture
def page(browser, url):
    with visiting(browser, url, permissions=["clipboard-read", "clipboard-write"]) as opened:
        expect(opened.locator(".tile")).to_have_count(42)
        yield opened


def places(page, selector, shares):
    box = page.locator(selector).bounding_box()
    return [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in shares]


def drag(page, shares, selector="#canvas"):
    first, *rest = places(page, selector, shares)
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point, steps=2)
    page.mouse.up()


def searched(page, action):
    """Does it, waits until its hits are on show, and returns what was asked."""
    with page.expect_request("**/v1/search") as request:
        action()
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false")
    return request.value.post_data_json


def paths(page):
    return page.locator(".tile .name").evaluate_all("names => names.map(name => name.title)")


def folders(page, count):
    return {path.split("/")[-2] for path in paths(page)[:count]}


def test_a_drawn_zigzag_finds_zigzags_and_a_click_refines_them(page):
    searched(page, lambda: drag(page, ZIGZAG))
    assert folders(page, 5) == {"zigzag"}

    chosen = next(path for path in paths(page) if "/web/" in path)
    tile, rank = page.locator(f".tile:has([title='{chosen}'])"), paths(page).index(chosen)
    searched(page, tile.get_by_label("More like this").click)
    assert paths(page).index(chosen) < min(rank, 3)
    webs = sum(place for place, path in enumerate(paths(page)) if "/web/" in path)
    searched(page, tile.get_by_label("Less like this").click)
    assert chosen not in paths(page)
    assert sum(place for place, path in enumerate(paths(page)) if "/web/" in path) > webs
    searched(page, page.locator("#examples button").click)
    assert paths(page).index(chosen) == rank


def test_a_finger_finds_real_zigzags_on_a_phone_and_scrolls_through_all(browser, textures_index):
    with serving(service_app(textures_index)) as url, visiting(browser, url, **PHONE) as page:
        expect(page.locator(".tile").first).to_be_in_viewport()
        screen = page.context.new_cdp_session(page)

        def touch():
            for step, (x, y) in enumerate(places(page, "#canvas", ZIGZAG)):
                kind, points = "touchMove" if step else "touchStart", [{"x": x, "y": y}]
                screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

        searched(page, touch)
        assert folders(page, 10) == {"zigzagged"}
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
        while (shown := len(paths(page))) < 240:
            page.evaluate("scrollTo(0, 1e6)")
            expect(page.locator(".tile").nth(shown)).to_be_attached()
        listed = paths(page)
        assert len(set(listed)) == len(listed)


def test_the_eraser_cuts_strokes_and_every_step_can_be_undone(page):
    [whole] = searched(page, lambda: drag(page, ZIGZAG))["query"]
    page.get_by_role("button", name="Eraser").click()
    [cut] = searched(page, lambda: drag(page, [(0.45, 0.1), (0.45, 0.9)]))["query"]
    assert (len(whole["strokes"]), len(cut["strokes"])) == (1, 2)
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#heading")).to_have_text("Library")
    assert searched(page, page.get_by_label("Undo").click)["query"] == [cut]
    assert searched(page, lambda: page.keyboard.press("Control+z"))["query"] == [whole]
    assert searched(page, page.get_by_label("Redo").click)["query"] == [cut]


def test_a_late_reply_does_not_replace_a_newer_one(page):
    late = []
    page.route("**/v1/search", lambda route: late.append(route), times=1)
    with page.expect_request("**/v1/search"):
        drag(page, ZIGZAG)
    searched(page, lambda: page.get_by_label("Folder").select_option("dots"))
    late[0].fulfill(response=late[0].fetch())
    page.wait_for_timeout(300)
    assert folders(page, 99) == {"dots"}


def test_a_pasted_image_is_cropped_and_a_dropped_tiff_is_shown(page, library, tmp_path):
    both = Image.new("RGB", (512, 256))
    for left, motif in ((0, "dots"), (256, "zigzag")):
        both.paste(Image.open(library / motif / "0.jpg").resize((256, 256)), (left, 0))
    give = """([content, type]) => {
        const data = new DataTransfer();
        data.items.add(new File([Uint8Array.from(atob(content), c => c.charCodeAt(0))], "a"));
        document.body.dispatchEvent(type === "paste"
            ? new ClipboardEvent(type, {clipboardData: data, bubbles: true})
            : new DragEvent(type, {dataTransfer: data, bubbles: true}));
    }"""
    for name, event, corners, motif in [
        ("both.png", "paste", [(1, 1), (0.5, 1)], "dots"),
        ("both.tif", "drop", [(0, 0), (0.5, 0)], "zigzag"),
    ]:
        both.save(tmp_path / name)
        given = [base64.b64encode((tmp_path / name).read_bytes()).decode(), event]
        searched(page, lambda given=given: page.evaluate(give, given))
        searched(page, lambda corners=corners: drag(page, corners, "#photo-frame"))
        assert paths(page)[0] == str(library / motif / "0.jpg")
    page.evaluate(give, [base64.b64encode(b"words").decode(), "drop"])
    expect(page.locator("#toast")).to_contain_text("not an image")


def test_the_keyboard_alone_draws_colours_opens_and_copies(page, library):
    for key in ["d", *["ArrowLeft"] * 8, "Space", *"9933" * 4]:
        page.keyboard.press(key)
    searched(page, lambda: page.keyboard.press("Space"))
    assert folders(page, 3) == {"zigzag"}
    page.get_by_label("Any", exact=True).focus()
    assert searched(page, lambda: page.keyboard.press("ArrowRight"))["colour"] == "#1b1b1b"

    for key in ("r", "ArrowRight", "Enter", "ArrowRight", "c"):
        page.keyboard.press(key)
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == paths(page)[2]
    expect(page.locator("#layers dt")).to_have_text(["subject", "surface", "motif"])
    with page.expect_response("**/v1/sketch") as lines:
        page.get_by_role("button", name="Lines").press("Enter")
    assert lines.value.ok
    page.keyboard.press("Escape")
    expect(page.locator(".tile .open").nth(2)).to_be_focused()
    assert searched(page, lambda: page.keyboard.press("+"))["query"][1]["weight"] == 1


def test_it_shows_indexing_as_it_goes_and_names_stay_text(browser, library, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    shutil.copytree(library / "zigzag", tmp_path / name)
    (tmp_path / name / "0.jpg").rename(tmp_path / name / f"{name}.jpg")
    index, go = Index.build(tmp_path), threading.Event()
    shutil.copytree(library / "dots", tmp_path / "dots")
    watch = index.watch

    def held_watch(progress, *others):
        progress(6, 12)
        go.wait(60)
        return watch(progress, *others)

    index.watch = held_watch
    with index, serving(service_app(index, watch=True)) as url, visiting(browser, url) as page:
        expect(page.locator("#indexing")).to_have_text("Indexing 6 of 12")
        searched(page, lambda: drag(page, ZIGZAG))
        assert len(paths(page)) == 6
        go.set()
        expect(page.locator(".tile")).to_have_count(12)
        expect(page.locator("#indexing")).to_be_hidden()
        expect(page.locator("#folder")).to_contain_text(name)
        page.get_by_label(f"{name}.jpg").click()
        expect(page.locator("#viewer-name")).to_have_text(f"{name}.jpg")
        assert page.locator("img[src=x]").count() == 0


def test_a_model_with_positions_shows_where_a_hit_agrees(browser, library, tmp_path):
    with (
        Index.build(library, tmp_path, model=TINY_MODEL) as index,
        serving(service_app(index)) as url,
        visiting(browser, url) as page,
    ):
        expect(page.locator(".tile")).to_have_count(42)
        searched(page, lambda: drag(page, ZIGZAG))
        page.locator(".tile .open").first.click()
        expect(page.locator("#maps canvas")).to_have_attribute("width", "4")


def test_the_api_page_lists_the_routes_and_loads_nothing_from_elsewhere(browser, url):
    with visiting(browser, f"{url}/docs") as page:
        expect(page.locator("#search")).to_contain_text(re.compile("-F query=@.*any_angle", re.S))
        loaded = page.evaluate("performance.getEntriesByType('resource').map(each => each.name)")
    assert {name.startswith(url) for name in loaded} == {True}
