import base64
import io
import json
import os
import shutil
import time

import httpx
import numpy as np
import pytest
from PIL import Image

from browsing import serving
from sketchtex_rt import Index, Like, SketchtexError, Strokes, pseudo_sketch, saliency
from sketchtex_rt.service.app import service_app
from sketchtex_rt.web import thumbnails

ZIGZAG = [[[x, x % 2] for x in range(9)]]


@pytest.fixture(scope="module")
def client(index):
    app = service_app(index, read_only=True)
    with serving(app) as url, httpx.Client(base_url=url, timeout=60) as opened:
        yield opened


@pytest.fixture
def own_client(own_library):
    with (
        Index.open(own_library) as index,
        serving(service_app(index)) as url,
        httpx.Client(base_url=url, timeout=60) as opened,
    ):
        yield opened


def listed(hits):
    return [hit.as_json() for hit in hits]


def png(size):
    file = io.BytesIO()
    Image.new("1", size, 1).save(file, "PNG")
    return file.getvalue()


def test_an_upload_gets_what_search_json_prints(client, index, zigzag):
    files, expected = {"query": ("<b>z.png", zigzag.read_bytes())}, listed(index.search(zigzag, 5))
    reply = client.post("/v1/search", files=files, data={"k": 5, "colour": ""})
    assert reply.json() == {"query": "<b>z.png", "kind": "sketch", "hits": expected}
    assert client.post("/v1/search?k=5", files=files).json()["hits"] == expected
    encoded = {"image": base64.b64encode(zigzag.read_bytes()).decode()}
    assert client.post("/v1/search", json={"query": encoded, "k": 5}).json()["hits"] == expected


def test_strokes_stored_images_and_options_mean_what_they_do_in_python(client, index):
    hits = index.search(Strokes(ZIGZAG), 9)
    as_file = {"query": ("drawing", json.dumps(ZIGZAG).encode("utf-8-sig"))}
    assert client.post("/v1/search?k=4&offset=5", files=as_file).json()["hits"] == listed(hits[5:])
    options = {"k": 4, "colour": "rgb(0,999,99)", "path": "dots", "any_angle": True, "exact": True}
    parts = [{"strokes": ZIGZAG}, {"id": hits[0].id, "weight": -0.5}]
    reply = client.post("/v1/search", json={"query": parts, **options})
    expected = index.search([Strokes(ZIGZAG), Like(hits[0], -0.5)], **options)
    assert reply.json()["hits"] == listed(expected)


def test_a_region_that_a_hit_reported_can_be_searched_for_and_explained(tmp_path):
    (tmp_path / "images").mkdir()
    noise = np.random.default_rng(0).integers(0, 255, (30, 37, 3), np.uint8)
    Image.fromarray(noise).resize((370, 300)).save(tmp_path / "images/wide.png")
    with Index.build(tmp_path / "images") as index, serving(service_app(index)) as url:
        [hit] = listed(index.search(Strokes(ZIGZAG)))
        query = {"id": hit["id"], "box": hit["box"]}
        assert (
            httpx.post(f"{url}/v1/search", json={"query": query}).json()["hits"][0]["score"] > 0.99
        )
        layers = httpx.post(f"{url}/v1/explain", json={"query": query, **query}).json()["layers"]
    assert [layer["cosines"][0][0] for layer in layers] == pytest.approx([1, 1, 1], abs=0.01)


def test_a_batch_answers_in_order_and_names_a_bad_query(client, index, sketches):
    paths = sorted(sketches.glob("*/0.png"))
    files = [("query", (path.parent.name, path.read_bytes())) for path in paths]
    assert client.post("/v1/search/batch", files=files, data={"k": 3}).json()["results"] == [
        {"query": path.parent.name, "kind": "sketch", "hits": listed(index.search(path, 3))}
        for path in paths
    ]
    reply = client.post("/v1/search/batch", json={"queries": [{"id": 1}, {"strokes": []}]})
    assert reply.status_code == 400
    assert reply.json()["detail"].startswith("Query 2: Cannot search with the query: it is blank")


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"files": {"query": ("a.png", b"words")}}, 400, "a.png: it is not an image"),
        ({"files": {"query": ("a.png", b"")}}, 400, "empty"),
        ({"files": {"query": png((50, 50))}}, 400, "blank"),
        ({"files": {"query": b"[[[1]]]"}}, 400, "as strokes"),
        ({"files": {"query": b"[" * 100_000}}, 400, "as JSON"),
        # Its pixels are cut off, so only a check of the header can say this.
        ({"files": {"query": png((12_000, 12_000))[:200]}}, 413, "12000 x 12000"),
        ({"files": {"image": b"x"}}, 422, "query is missing"),
        ({"files": {"query": b"x"}, "data": {"top": 3}}, 422, "no field top"),
        ({"files": {"query": b"x"}, "data": {"k": 0}}, 422, "k"),
        ({"files": {"query": b"x"}, "data": {"colour": "teel"}}, 400, "not a colour"),
        ({"json": {"query": {"id": 10**9}}}, 404, "No image has the id"),
        ({"json": {"query": {"id": 1, "strokes": []}}}, 422, "exactly one"),
        ({"json": {"query": {"strokes": ZIGZAG, "box": [0, 0, 1, 1]}}}, 422, "needs id or key"),
        ({"json": {"query": {"id": 1, "weight": -1}}}, 400, "above zero"),
        ({"json": {"query": {"id": 1}, "path": "nowhere"}}, 400, "No indexed path"),
        ({"json": {"query": {"id": 1}}, "params": {"k": 3}}, 400, "not in the URL"),
        ({"json": {"query": {"strokes": [[[0, 0]] * 210_000]}}}, 413, "200,000 points"),
        ({"content": b"x"}, 415, "Content-Type"),
    ],
)
def test_a_bad_search_gets_a_4xx_that_names_the_cause(client, request_, status, cause):
    reply = client.post("/v1/search", **request_)
    assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text


def test_no_request_can_name_a_file_on_the_server(own_client, zigzag):
    path = str(zigzag)
    attempts = [
        {"files": {"query": (None, path)}},
        {"files": {"query": (path, path.encode())}},
        {"json": {"query": path}},
        {"json": {"query": {"image": path}}},
        {"json": {"query": {"key": path}}},
    ]
    assert all(own_client.post("/v1/search", **each).is_client_error for each in attempts)
    assert own_client.post("/v1/preview", json={"image": path}).is_client_error
    assert own_client.get("/static/%2e%2e/app.py").status_code == 404
    added = own_client.post("/v1/images", files={"image": png((9, 7))}, data={"key": path}).json()
    thumbnail = own_client.get(f"/v1/images/{added['id']}/thumbnail")
    assert Image.open(io.BytesIO(thumbnail.content)).size == (9, 7)


def test_images_are_added_found_replaced_and_removed(own_client, own_library, zigzag):
    form = {"key": "sku/1 ü", "tags": ["new", "sale"]}
    added = own_client.post("/v1/images", files={"image": zigzag.read_bytes()}, data=form).json()
    assert (added["key"], added["path"]) == ("sku/1 ü", None)
    found = own_client.post("/v1/search", json={"query": {"strokes": ZIGZAG}, "tags": ["sale"]})
    assert [hit["id"] for hit in found.json()["hits"]] == [added["id"]]

    blank = base64.b64encode(png((9, 9))).decode()
    good, bad = {"key": "sku/1 ü", "image": blank}, {"image": blank[:64]}
    assert own_client.post("/v1/images/batch", json={"images": [good, bad]}).status_code == 400
    assert own_client.get("/v1/keys", params={"key": "sku/1 ü"}).json()["tags"] == form["tags"]
    both = own_client.post("/v1/images/batch", json={"images": [good, {"image": blank}]}).json()
    assert both["images"][0]["id"] == added["id"]
    with Index.open(own_library) as stored:
        assert len(stored) == 44

    assert own_client.delete("/v1/keys", params={"key": "sku/1 ü"}).status_code == 204
    assert own_client.delete(f"/v1/images/{both['images'][1]['id']}").status_code == 204
    assert own_client.delete(f"/v1/images/{added['id']}").status_code == 404
    assert own_client.delete("/v1/images/1").status_code == 409
    assert own_client.get("/v1/status").json()["images"] == 42


def test_replacing_or_removing_leaves_no_thumbnail(own_library, zigzag, tmp_path, monkeypatch):
    monkeypatch.setattr(thumbnails, "cache_folder", lambda: tmp_path)
    with Index.open(own_library) as index, serving(service_app(index)) as url:
        image = f"{url}/v1/images/{index.add('private', zigzag).id}"
        httpx.get(f"{image}/thumbnail").raise_for_status()
        replacement = {"files": {"image": png((9, 9))}, "data": {"key": "private"}}
        httpx.post(f"{url}/v1/images", **replacement).raise_for_status()
        httpx.get(f"{image}/thumbnail").raise_for_status()
        assert len(list(tmp_path.glob("thumbnails/*"))) == 1
        httpx.delete(image).raise_for_status()
    assert not list(tmp_path.glob("thumbnails/*"))


def test_the_status_shows_a_watched_folder_failing_and_recovering(own_library, monkeypatch):
    def fail(*_):
        raise SketchtexError("The drive has gone.")

    def change_until(problem):
        (own_library / "notes.txt").write_text(str(problem))
        for _ in range(200):
            if httpx.get(f"{url}/v1/status").json()["problem"] == problem:
                return
            time.sleep(0.1)
        pytest.fail(f"The problem never became {problem}.")

    with Index.open(own_library) as index, serving(service_app(index, watch=True)) as url:
        with monkeypatch.context() as broken:
            broken.setattr(Index, "update", fail)
            change_until("The drive has gone.")
        change_until(None)


def test_a_read_only_service_refuses_changes(client):
    assert client.post("/v1/images", files={"image": png((9, 9))}).status_code == 403
    assert client.delete("/v1/images/1").status_code == 403


def test_the_library_is_listed_by_folder_and_in_pages(client, library):
    assert client.get("/v1/folders").json()["folders"][0] == {"path": "bricks", "images": 6}
    pages = [client.get(f"/v1/images?order=mixed&limit=30&offset={n}").json() for n in (0, 30)]
    ids = [image["id"] for page in pages for image in page["images"]]
    assert ids != sorted(ids) == list(range(1, 43))
    first = client.get("/v1/images?folder=web").json()["images"][0]
    facts, file = client.get(f"/v1/images/{first['id']}").json(), library / "web/0.jpg"
    assert (facts["path"], facts["bytes"]) == (str(file), file.stat().st_size)
    assert (facts["width"], facts["height"]) == Image.open(file).size


def test_other_writers_updates_and_rebuilds_appear_without_a_restart(own_client, own_library):
    def paths():
        hits = own_client.post("/v1/search", json={"query": {"strokes": ZIGZAG}, "k": 99}).json()
        return {hit["path"]: hit["id"] for hit in hits["hits"]}

    odd = own_library / os.fsdecode(b"caf\xe9\n.png")
    Image.new("RGB", (40, 40), "red").save(odd, "PNG")
    Index.build(own_library).close()
    odd_id = paths()[str(odd)]
    assert own_client.get(f"/v1/images/{odd_id}/thumbnail").status_code == 200
    odd.unlink()
    assert own_client.get(f"/v1/images/{odd_id}/thumbnail").status_code == 404
    assert own_client.get(f"/v1/images/{odd_id}").json()["width"] is None

    for folder in ("bricks", "checks", "cracks", "dots", "stripes"):
        shutil.rmtree(own_library / folder)
    Index.build(own_library, rebuild=True).close()
    assert len(paths()) == 12
    shutil.rmtree(own_library / ".sketchtex")
    assert [own_client.get(path).status_code for path in ("/readyz", "/healthz")] == [503, 200]
    Index.build(own_library).close()
    assert len(paths()) == 12


def test_saliency_and_sketch_are_the_python_functions_as_png(client, library):
    def pixels(reply):
        return np.asarray(Image.open(io.BytesIO(reply.content)))

    photo = library / "bricks/0.jpg"
    grey = pixels(client.post("/v1/saliency", files={"image": photo.read_bytes()}))
    assert np.abs(grey / 255 - saliency(photo)).max() < 0.003
    lines = pixels(client.post("/v1/sketch", json={"id": 1, "method": "canny"}))
    assert np.array_equal(lines, pseudo_sketch(photo, method="canny"))
    assert max(pixels(client.post("/v1/preview", json={"id": 1, "max_side": 50})).shape) == 50


def test_metrics_count_by_route_and_not_by_url(own_client):
    for number in (1, 2):
        own_client.get(f"/v1/images/{number}")
        own_client.get(f"/nowhere/{number}")
    text = own_client.get("/metrics").text
    assert 'sketchtex_requests_total{method="GET",route="/v1/images/{id}",status="200"} 2.0' in text
    assert "sketchtex_images 42.0" in text
    assert "nowhere" not in text
