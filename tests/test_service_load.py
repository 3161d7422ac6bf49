import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from PIL import Image

from browsing import serving
from sketchtex_rt import Index
from sketchtex_rt.service import admission
from sketchtex_rt.service.app import service_app


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Held:
    """A service whose first search does not end until it is let go."""

    def __init__(self, app, client, pool):
        self.app, self.client, self.pool = app, client, pool
        self.batches, self.go = [], threading.Event()

    def ask(self, query, **options):
        return self.pool.submit(self.client.post, "/v1/search", json={"query": query, **options})

    def wait_for_waiting(self, count):
        eventually(lambda: len(self.app.state.service.batcher._waiting) == count)


@contextmanager
def held(index, monkeypatch, **options):
    app, search_batch = service_app(index, **options), index.search_batch

    def slow_search(queries, **keywords):
        service.batches.append(len(queries))
        assert service.go.wait(60)
        return search_batch(queries, **keywords)

    monkeypatch.setattr(index, "search_batch", slow_search)
    # The server stops first, while its clients are still waiting.
    with httpx.Client(timeout=60) as client, ThreadPoolExecutor(16) as pool, serving(app) as url:
        client.base_url = url
        service = Held(app, client, pool)
        service.first = service.ask({"id": 1})
        eventually(lambda: service.batches)
        yield service


def test_waiting_queries_run_as_one_batch_and_each_gets_its_own_hits(index, monkeypatch):
    with held(index, monkeypatch) as service:
        replies = [service.ask({"id": number}, k=3) for number in range(2, 10)]
        service.wait_for_waiting(8)
        other = service.ask({"id": 10}, k=1)
        service.wait_for_waiting(9)
        service.go.set()
        assert [reply.result().json()["hits"][0]["id"] for reply in replies] == list(range(2, 10))
        assert len(other.result().json()["hits"]) == 1
    assert service.batches == [1, 8, 1]


def test_a_query_that_fails_in_its_batch_fails_alone(index, monkeypatch):
    with held(index, monkeypatch) as service:
        cancelled = [{"id": 1}, {"id": 1, "weight": -1}]
        replies = [service.ask(query) for query in ({"id": 2}, cancelled, {"id": 3})]
        service.wait_for_waiting(3)
        replies += [service.ask({"strokes": [[[0, 0], [1, end]]]}) for end in range(4)]
        service.wait_for_waiting(7)
        service.go.set()
        assert [reply.result().status_code for reply in replies] == [200, 400, *[200] * 5]
    assert (service.batches[1], service.batches[-1]) == (3, 4)  # The sketches were encoded once.


def test_past_the_queue_the_reply_is_503_at_once_and_health_still_answers(index, monkeypatch):
    with held(index, monkeypatch, queue=3) as service:
        accepted = [service.ask({"id": 2})]
        service.wait_for_waiting(1)
        batch = {"queries": [{"id": 1}] * 5}
        assert service.client.post("/v1/search/batch", json=batch).status_code == 503
        accepted.append(service.ask({"id": 3}))
        service.wait_for_waiting(2)
        refused = service.ask({"id": 4}).result()
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert "sketchtex_queue_taken 3.0" in service.client.get("/metrics").text
        assert service.client.get("/healthz").status_code == 200
        service.go.set()
        assert [reply.result().status_code for reply in accepted] == [200, 200]
        eventually(lambda: service.app.state.service.queue.taken == 0)
        assert service.client.post("/v1/search/batch", json=batch).status_code == 200


def test_shutdown_answers_what_was_accepted(index, monkeypatch):
    with held(index, monkeypatch) as service:
        replies = [service.first, *(service.ask({"id": 2}) for _ in range(3))]
        service.wait_for_waiting(3)
        threading.Timer(0.5, service.go.set).start()
    assert [reply.result().status_code for reply in replies] == [200] * 4


def test_an_upload_that_stalls_gives_up_its_place(index, monkeypatch):
    monkeypatch.setattr(admission, "UPLOAD_SECONDS", 0.2)
    head = b"POST /v1/search HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with serving(service_app(index, queue=1)) as url:
        with socket.create_connection(("127.0.0.1", httpx.URL(url).port)) as stalled:
            stalled.sendall(head + b"Content-Length: 99\r\n\r\n{")
            assert stalled.recv(12) == b"HTTP/1.1 408"
        assert httpx.post(f"{url}/v1/search", json={"query": {"id": 1}}).status_code == 200


@contextmanager
def command(*arguments):
    line = [sys.executable, "-m", "sketchtex_rt", "serve", "--port", "0", *arguments]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(
                found[0] for said in process.stderr if (found := re.search(r"http\S+", said))
            )
            with httpx.Client(base_url=url.partition("?")[0], timeout=60) as client:
                yield client
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 0


def test_the_command_indexes_a_new_folder_and_keeps_up_with_it(library, zigzag, tmp_path):
    folder = tmp_path / "textures"
    folder.mkdir()
    (folder / "first.jpg").write_bytes((library / "zigzag/0.jpg").read_bytes())
    with command("--in", folder, "--index", tmp_path / "index") as client:
        hits = client.post("/v1/search", files={"query": zigzag.read_bytes()}).json()["hits"]
        assert [hit["path"] for hit in hits] == [str(folder / "first.jpg")]
        eventually(lambda: client.get("/readyz").status_code == 200)
        Image.new("RGB", (40, 40), "red").save(folder / "second.png")
        eventually(lambda: client.get("/v1/status").json()["images"] == 2)
    assert len(list(folder.iterdir())) == 2


def test_the_command_makes_an_index_to_fill_behind_a_token(zigzag, tmp_path):
    with command("--index", tmp_path / "new", "--token", "open-sesame") as client:
        image = {"image": zigzag.read_bytes()}
        assert client.get("/readyz").status_code == 200
        assert client.post("/v1/images", files=image).status_code == 401
        client.headers["Authorization"] = "Bearer open-sesame"
        assert client.post("/v1/images", files=image, data={"key": "a"}).status_code == 200
    with Index.open(tmp_path / "new") as stored:
        assert stored.get("a") is not None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--in", "missing"], "does not exist"), (["--in", ".", "--host", "0.0.0.0"], "a token")],
)
def test_the_command_names_a_mistake_and_writes_nothing(arguments, cause, tmp_path):
    line = [sys.executable, "-m", "sketchtex_rt", "serve", "--port", "0", *arguments]
    ended = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, cause in ended.stderr, list(tmp_path.iterdir())) == (1, True, [])
