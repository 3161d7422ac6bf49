import shutil
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image
from playwright.sync_api import expect

from browsing import chromium, serving, visiting
from sketchtex_rt import SketchtexError
from sketchtex_rt.study.apps import checking_app, grouping_app
from sketchtex_rt.study.matrix import consensus
from sketchtex_rt.study.store import Design, Study, read_records
from sketchtex_rt.study.verdicts import Check, rejected

STORED = Path(__file__).parent / "stored"
NAMES = [f"{name}.png" for name in "abcdef"]


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("SKETCHTEX_CACHE", str(tmp_path / "cache"))


def pictures(folder, names):
    folder.mkdir(exist_ok=True)
    for number, name in enumerate(names):
        Image.new("L", (20, 20), 40 * number).save(folder / name)
    return folder


@pytest.fixture
def images(tmp_path):
    return pictures(tmp_path / "images", NAMES)


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


def sign_in(page, name):
    page.get_by_label("Your name or code").fill(name)
    page.get_by_role("button", name="Start").click()


def press(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name, exact=True).click()


def tile(page, image):
    return page.locator(f'[data-image="{image}"]')


def group_of(page, image):
    return page.locator(".group", has=tile(page, image))


def sort_into_pairs(page, drag):
    """Images 0 and 1 belong together, then 2 and 3, then 4 and 5."""
    expect(page.locator("#loose .tile")).to_have_count(3)
    for image in [int(t.get_attribute("data-image")) for t in page.locator("#loose .tile").all()]:
        partner = group_of(page, image ^ 1)
        target = partner if partner.count() else page.locator("#new-group")
        if drag:
            tile(page, image).drag_to(target)
        else:
            tile(page, image).click()
            target.click()
        expect(group_of(page, image)).to_be_visible()


def test_an_observer_completes_a_study_with_a_reload_halfway(images, browser):
    with serving(grouping_app(Study(images, set_size=3))) as url, visiting(browser, url) as page:
        sign_in(page, "<b>Ann</b>")
        expect(page.get_by_role("button", name="Next set")).to_be_disabled()
        sort_into_pairs(page, drag=False)
        press(page, "Next set")
        expect(page.locator("#heading")).to_have_text("Group: set 2 of 2")

        page.reload()
        expect(page.locator(".group .tile")).to_have_count(3)
        sort_into_pairs(page, drag=True)
        tile(page, 5).click()
        page.keyboard.press("g")
        expect(page.locator("#progress")).to_contain_text("2 images alone")
        expect(page.get_by_role("button", name="Lock the groups")).to_be_disabled()
        press(page, "Undo")
        press(page, "Lock the groups")
        press(page, "Lock", "dialog[open]")
        expect(page.locator("#heading")).to_have_text("Merge")

        def merge(a, b, confidence, left):
            group_of(page, a).click()
            group_of(page, b).click()
            press(page, confidence)
            expect(page.locator(".group")).to_have_count(left)

        merge(0, 4, "90%", left=2)
        press(page, "Undo")
        expect(page.locator(".group")).to_have_count(3)
        merge(0, 2, "80%", left=2)

        press(page, "Stop for now")
        sign_in(page, "<B>ann</B>")
        expect(page.locator("dialog[open]")).to_contain_text("“<B>ann</B>”. Is it yours?")
        press(page, "Yes, continue")
        merge(2, 4, "20%", left=1)
        press(page, "Finish")
        press(page, "Finish", "dialog[open]")
        expect(page.get_by_text("Thank you")).to_be_visible()

    found = consensus(read_records(images).sorts, NAMES).similarity.values
    between = [[1, 0.8, 0.2], [0.8, 1, 0.2], [0.2, 0.2, 1]]
    assert (found == np.kron(between, np.ones((2, 2)))).all()


def test_steps_wait_out_a_lost_connection(images, browser):
    study = Study(images, set_size=3)
    with serving(grouping_app(study)) as url, visiting(browser, url) as page:
        sign_in(page, "Ann")
        expect(page.locator("#work")).to_be_visible()
        # The first step arrives, but its reply does not.
        page.route("**/step", lambda route: (route.fetch(), route.abort()), times=1)
        sort_into_pairs(page, drag=False)
        expect(page.locator("#problem")).to_contain_text("try again")
        expect(page.locator("#saved")).to_have_text("Saved")
    assert sum(map(len, study.open("Ann").groups)) == 3


def test_the_server_keeps_the_rules(images):
    client = TestClient(grouping_app(Study(images, set_size=3)), base_url="http://localhost")
    record = client.post("/open", json={"name": "../Ann"}).json()

    def step(action, **more):
        body = {"name": "../Ann", "revision": record["revision"], "action": action} | more
        reply = client.post("/step", json=body)
        return reply.json()["detail"] if reply.is_error else record.update(reply.json())

    first = record["shown"]
    assert "every image in a group" in step("deal")
    assert "dealt images" in step("arrange", groups=[list(range(6))])
    assert "no image can be in two" in step("arrange", groups=[first, first[:1]])
    assert "this study's images" in step("arrange", groups=[[6]])
    assert step("arrange", groups=[first]) is None
    assert "another window" in step("arrange", groups=[], revision=0)
    assert "every image in a group" in step("lock")
    assert step("deal") is step("arrange", groups=[[0], [1, 2, 3, 4, 5]]) is None
    assert "just one image" in step("lock")
    assert step("arrange", groups=[[0, 1], [2, 3, 4, 5]]) is step("lock") is None
    assert "stage is merging" in step("arrange", groups=[[0, 1, 2], [3, 4, 5]])
    assert "confidence" in step("merge", merge={"groups": [0, 1], "confidence": 1.5})
    assert step("merge", merge={"groups": [0, 1], "confidence": 0.5}) is None
    assert "still apart" in step("merge", merge={"groups": [0, 1], "confidence": 0.9})
    assert step("finish") is None
    assert "stage is finished" in step("unmerge")
    assert len(list(images.glob("sketchtex-study/observers/*"))) == 1
    assert client.get("/images/6").status_code == 404
    assert client.get("/images/0", headers={"Host": "elsewhere.test"}).is_client_error


def test_sets_are_even_and_follow_the_seed_and_the_observer():
    items = [f"{number}.jpg" for number in range(470)]
    design = Design(items=items, seed=0, set_size=47)
    sets = design.sets("Ann")
    assert [len(dealt) for dealt in sets] == [47] * 10
    assert {item for dealt in sets for item in dealt} == {*items}
    assert design.sets("ANN") == sets != design.sets("Bob")
    assert sets != Design(items=items, seed=1, set_size=47).sets("Ann")


def test_a_stored_study_resumes_with_its_own_images_and_settings(images):
    shutil.copytree(STORED / "study-1", images / "sketchtex-study")
    study = Study(pictures(images, ["later.png"]))
    assert study.design.items == NAMES
    assert (study.open("cy").stage, len(study.open("cy").groups)) == ("grouping", 1)
    with pytest.raises(SketchtexError, match="began with seed 0 and sets of 3"):
        Study(images, seed=1)
    (images / "a.png").unlink()
    with pytest.raises(SketchtexError, match=r"lacks 1 .* a\.png"):
        Study(images)


def test_a_judge_answers_for_each_sketch_beside_its_image(images, browser, tmp_path):
    sketches = pictures(tmp_path / "sketches", ["b.png", "b-2.png", "e.png"])

    with serving(checking_app(Check(sketches, images))) as url, visiting(browser, url) as page:

        def tone(alt):
            page.get_by_alt_text(alt).screenshot(path=tmp_path / "shown.png")
            return round(Image.open(tmp_path / "shown.png").getpixel((99, 99))[0] / 40)

        sign_in(page, "Jo")
        shown = []
        for number in (1, 2, 3):
            expect(page.locator("#progress")).to_have_text(f"{number} of 3")
            page.reload()
            shown.append((tone("The sketch"), tone("The image")))
            page.keyboard.press("n" if shown[-1][0] == 1 else "y")
        expect(page.get_by_text("Thank you")).to_be_visible()

    assert sorted(shown) == [(0, 1), (1, 1), (2, 4)]
    counted = (sketches / "verdicts.csv").read_text().split()
    assert counted[1:] == ["b-2.png,b.png,0,1", "b.png,b.png,1,0", "e.png,e.png,1,0"]
    assert rejected(sketches, list(sketches.glob("*.png"))) == {sketches / "b-2.png"}


def test_stored_verdicts_of_format_1_still_count(tmp_path):
    shutil.copytree(STORED / "study-1/judges", tmp_path / "judges")
    for name in ("good", "bad"):
        (tmp_path / name).write_text(name)
    assert rejected(tmp_path, [tmp_path / "good", tmp_path / "bad"]) == {tmp_path / "bad"}
