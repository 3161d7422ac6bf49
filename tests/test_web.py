import io
import os

import httpx
import pytest
from fastapi import Request
from PIL import Image
from pydantic import BaseModel

from browsing import chromium, serving, visiting
from sketchtex_rt import SketchtexError
from sketchtex_rt.web.app import new_app
from sketchtex_rt.web.server import listen
from sketchtex_rt.web.thumbnails import Thumbnails

TOKEN = "open+sesame/1="


class Note(BaseModel):
    count: int


def small_app(folder, token=None):
    (folder / "index.html").write_text('<link rel="stylesheet" href="base/base.css"><h1>Here</h1>')
    app = new_app("Test", folder, token, max_body=1000)
    app.state.notes, thumbnails = [], Thumbnails(folder / "cache", 20_000)

    @app.post("/notes")
    def add(note: Note):
        if note.count < 0:
            raise SketchtexError("No count is below zero, caf\udce9.")
        app.state.notes.append(note.count)

    @app.post("/touch")
    def touch():
        app.state.notes.append("touched")

    @app.get("/picture")
    async def picture(request: Request, side: int = 50):
        return await thumbnails.of_file(request, folder / "picture.png", side)

    return app


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pages")


@pytest.fixture(scope="module")
def client(folder):
    with serving(small_app(folder)) as url, httpx.Client(base_url=url) as opened:
        yield opened


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "site.example"}, 403),
        ({"Host": "127.0.0.1.site.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "http://site.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
    ],
)
def test_only_its_own_pages_and_programs_may_ask(client, headers, status):
    assert client.post("/notes", json={"count": 1}, headers=headers).status_code == status


def test_bad_requests_get_a_4xx_that_names_the_cause(client):
    as_json = {"Content-Type": "application/json"}
    for body, status, cause in [
        (b'{"count": -1}', 400, "below zero, caf\udce9"),
        (b'{"count": "x"}', 422, "count"),
        (b'{"count"', 422, "not JSON"),
        (b" " * 1001, 413, "over the limit"),
        (iter([b" " * 600] * 2), 413, "over the limit"),
    ]:
        reply = client.post("/notes", content=body, headers=as_json)
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True)


def test_a_token_is_taken_as_a_header_or_traded_for_a_cookie(tmp_path):
    with serving(small_app(tmp_path, TOKEN)) as url, httpx.Client(base_url=url) as client:
        assert client.get("/").status_code == 401
        assert client.get("/", params={"token": "wröng"}).status_code == 401
        assert client.get("/", headers={"Authorization": "Bearer wrong"}).status_code == 401
        named = {"Authorization": f"Bearer {TOKEN}", "Host": "studio.example"}
        assert client.get("/", headers=named).status_code == 200
        page = client.get("/", params={"token": TOKEN, "who": "a"}, follow_redirects=True)
        assert (page.status_code, page.url) == (200, f"{url}/?who=a")
        assert client.post("/touch", headers={"Origin": "http://site.example"}).status_code == 403


def test_an_outside_address_needs_a_token_and_a_taken_port_is_named(client):
    for host in ("0.0.0.0", "", "::"):
        with pytest.raises(SketchtexError, match="needs a token"):
            listen(host, 0, None)
    with pytest.raises(SketchtexError, match="8 or more"):
        listen("127.0.0.1", 0, "")
    with pytest.raises(SketchtexError, match="already in use; choose"):
        listen("127.0.0.1", client.base_url.port, None)


def test_thumbnails_follow_their_file_in_a_bounded_cache(client, folder):
    assert client.get("/picture").status_code == 404
    Image.new("RGB", (400, 200), "red").save(folder / "picture.png")
    first = client.get("/picture")
    assert Image.open(io.BytesIO(first.content)).size == (100, 50)
    known = {"If-None-Match": first.headers["etag"]}
    assert client.get("/picture", headers=known).status_code == 304
    [cached] = (folder / "cache").iterdir()
    cached.write_bytes(first.content[:99])
    assert client.get("/picture").content == first.content
    Image.frombytes("L", (90, 90), os.urandom(8100)).save(folder / "picture.png")
    assert Image.open(io.BytesIO(client.get("/picture", headers=known).content)).size == (50, 50)
    assert sum(len(client.get(f"/picture?side={n}").content) for n in range(51, 90)) > 60_000
    assert 0 < sum(file.stat().st_size for file in (folder / "cache").iterdir()) <= 20_000


def test_another_site_in_the_browser_can_neither_read_nor_write(tmp_path):
    Image.new("RGB", (9, 9)).save(tmp_path / "picture.png")
    app = small_app(tmp_path)
    attempt = """async (url) => {
        await fetch(`${url}/touch`, {method: "POST", mode: "no-cors"}).catch(() => {});
        const image = Object.assign(new Image(), {src: `${url}/picture`});
        return image.decode().then(() => true, () => false);
    }"""

    async def other_site(scope, receive, send):
        if scope["type"] == "http":
            headers = [(b"content-type", b"text/html")]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            await send({"type": "http.response.body", "body": b"<p>Elsewhere"})

    with serving(app) as url, serving(other_site) as elsewhere, chromium() as browser:
        with visiting(browser, elsewhere) as page:
            assert (page.evaluate(attempt, url), app.state.notes) == (False, [])
        with visiting(browser, url) as page:
            assert (page.evaluate(attempt, url), app.state.notes) == (True, ["touched"])
