"""Two Ray nodes on loopback, against one machine. Only processes that descend from ours are hit."""

# ruff: noqa: E402
import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

ray = pytest.importorskip("ray")

import psutil  # Ray brings its own.
from ray import cluster_utils

from browsing import serving
from sketchtex_rt import Index, Like, SketchtexError, Strokes, verify
from sketchtex_rt.cluster.cluster import Cluster
from sketchtex_rt.cluster.connection import PRIVATE_NODE, connected, private_ray
from sketchtex_rt.cluster.encoding import _fault_of_node
from sketchtex_rt.cluster.shards import deal
from sketchtex_rt.index.catalogue import SegmentRecord
from sketchtex_rt.index.errors import ShardError
from sketchtex_rt.index.folder import list_folder
from sketchtex_rt.index.survey import Refusal
from sketchtex_rt.service.app import service_app
from tiny import TINY_MODEL, pixels, put, tile

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:ray")

ZIGZAG = [[[x, x % 2] for x in range(9)]]
QUERIES = [Strokes(ZIGZAG), Strokes([[[0, 0], [1, 3], [4, 1]]]), pixels(7), pixels(99_999)]
STEERINGS = [
    {},
    {"k": 1},
    {"k": 1000, "grouped": False},
    {"any_angle": True},
    {"colour": "teal"},
    {"path": "b"},
    {"kind": "sketch"},
]
COMMAND = [sys.executable, "-m", "sketchtex_rt"]


@pytest.fixture(scope="module")
def nodes():
    """The second node claims a GPU, so `auto` schedules as for one, and then runs on the CPU."""
    quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
    # Ray's sockets need a shorter path than pytest's.
    with tempfile.TemporaryDirectory() as files, pytest.MonkeyPatch.context() as own, private_ray():
        own.setenv("RAY_TMPDIR", files)
        own.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        started = cluster_utils.Cluster()
        try:
            started.add_node(**PRIVATE_NODE, _system_config=quick)
            started.add_node(**PRIVATE_NODE, num_gpus=1)
            with connected(started.address):
                yield started
        finally:
            started.shutdown()


@pytest.fixture(scope="module")
def cluster(nodes):
    with Cluster(nodes.address, "cpu") as joined:
        yield joined


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The tiny one, with sketches moved towards their best hits in the whole gallery."""
    folder = shutil.copytree(TINY_MODEL, tmp_path_factory.mktemp("model") / "own")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["scoring"]["expansion_rounds"] = 2
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def test_only_rays_own_variables_are_put_back(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "former")
    with private_ray():
        monkeypatch.setenv("PROGRAMS_OWN", "kept")
    assert (os.environ["RAY_USAGE_STATS_ENABLED"], os.environ["PROGRAMS_OWN"]) == ("former", "kept")


def workers(title):
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if " ".join(process.cmdline()).startswith(f"ray::{title}"):
                found.append(process)
    return found


def shard_process(cluster, number):
    actor = cluster.shards.actors[number]
    return psutil.Process(ray.get(actor.__ray_call__.remote(lambda _: os.getpid())))


def exact_hits(index, **steering):
    return [
        [(hit.id, hit.path, hit.score, hit.layers, hit.box, hit.angle) for hit in hits]
        for hits in index.search_batch(QUERIES, exact=True, **steering)
    ]


@pytest.fixture(scope="module")
def built(cluster, model, tmp_path_factory):
    """One folder, indexed in three runs each way. A busy worker is killed during the first."""
    root = tmp_path_factory.mktemp("built")
    folder = put(root / "images", {f"a/{seed}.png": seed for seed in range(2400)})
    put(folder, {os.fsdecode(b"a/caf\xe9.png"): 5000})
    (folder / "a/broken.png").write_bytes(tile(1)[:40])
    alone, spread = (
        Index.create(root / name, folder=folder, model=model, scales=2, cluster=own)
        for name, own in [("alone", None), ("spread", cluster)]
    )
    begun, ended, killed = threading.Event(), threading.Event(), []

    def kill_one():
        begun.wait()
        while not killed and not ended.wait(0.01):
            for process in workers("MapBatches")[:1]:
                process.kill()
                killed.append(process)

    threading.Thread(target=kill_one, daemon=True).start()
    updates = [(alone.update(), spread.update(lambda *_: begun.set()))]
    ended.set()
    put(folder, {f"b/{seed}.png": seed for seed in range(2390, 3000)})  # Ten are copies.
    updates.append((alone.update(), spread.update()))
    put(folder, {f"c/{seed}.png": seed for seed in range(3000, 3050)} | {"a/3.png": 6000})
    (folder / "a/4.png").unlink()
    updates.append((alone.update(), spread.update()))
    with alone, spread:
        yield SimpleNamespace(alone=alone, spread=spread, updates=updates, killed=killed)


def test_a_killed_worker_loses_and_repeats_nothing_and_a_rerun_encodes_only_changes(built):
    assert built.killed
    assert all(alone == spread for alone, spread in built.updates)
    assert [update.encoded for _, update in built.updates] == [2401, 600, 51]
    assert [skipped.path.name for skipped in built.spread.last_update.skipped] == ["broken.png"]
    assert built.spread.items() == built.alone.items()
    assert built.spread.update().encoded == 0


def test_the_index_is_an_ordinary_one(built):
    assert not verify(built.spread.directory)
    with Index.open(built.spread.directory) as plain:
        assert exact_hits(plain) == exact_hits(built.alone)


@pytest.mark.parametrize("steering", STEERINGS, ids=str)
def test_exact_hits_are_those_of_one_machine(built, steering):
    assert exact_hits(built.spread, **steering) == exact_hits(built.alone, **steering)


def test_each_node_scans_a_part(built, cluster, nodes):
    built.spread.check()
    look = lambda shard: (ray.get_runtime_context().get_node_id(), shard._share is not None)  # noqa: E731
    seen = ray.get([actor.__ray_call__.remote(look) for actor in cluster.shards.actors])
    assert sorted(seen) == sorted((node.node_id, True) for node in nodes.list_all_nodes())


def test_more_like_this_and_the_default_search_reach_every_shard(built):
    for seed in (7, 2500, 3001):
        found = []
        for index in (built.spread, built.alone):
            best = index.search(pixels(seed), 3)[0]
            assert best.name == f"{seed}.png"
            found.append(index.search([best, Like(pixels(8), -0.2)], exact=True))
        assert found[0] == found[1]


def test_a_shard_that_is_killed_during_searches_comes_back_with_the_same_hits(built, cluster):
    expected, victim = exact_hits(built.alone), shard_process(cluster, 1)
    victim.suspend()  # So that it dies with a request unanswered.
    threading.Timer(0.5, victim.kill).start()
    assert exact_hits(built.spread) == expected
    assert shard_process(cluster, 1).pid != victim.pid


def test_the_service_follows_writes_and_refuses_while_a_shard_is_silent(
    built, cluster, monkeypatch
):
    asked = {"query": {"strokes": ZIGZAG}, "exact": True}
    expected = [hit.as_json() for hit in built.alone.search(Strokes(ZIGZAG), exact=True)]
    with serving(service_app(built.spread)) as url, httpx.Client(base_url=url, timeout=60) as web:
        web.post("/v1/images", files={"image": tile(7000)}, data={"key": "new"})
        assert web.post("/v1/search", files={"query": tile(7000)}).json()["hits"][0]["key"] == "new"
        web.delete("/v1/keys?key=new")
        silent = shard_process(cluster, 0)
        silent.suspend()
        try:
            with monkeypatch.context() as own:
                own.setattr(cluster.shards, "_patience", 0.5)
                reply = web.post("/v1/search", json=asked)
                assert reply.status_code == web.get("/readyz").status_code == 503
                assert reply.json()["detail"] == "Shard 1 of 2 cannot answer: no reply in 0.5 s."
        finally:
            silent.resume()
        assert web.post("/v1/search", json=asked).json()["hits"] == expected
        assert web.get("/readyz").status_code == 200


def test_a_shard_that_cannot_read_a_segment_is_an_error_until_it_can(cluster, model, tmp_path):
    with Index.create(tmp_path, model=model, cluster=cluster) as index:
        assert index.search(pixels(1)) == []
        index.add("one", tile(1))
        assert len(index) == 1  # Mapped here, and not yet by its shard.
        (tmp_path / "segments").rename(tmp_path / "away")
        with pytest.raises(ShardError, match=r"Shard \d of 2 cannot answer: .*\.seg"):
            index.search(pixels(1))
        (tmp_path / "away").rename(tmp_path / "segments")
        assert index.search(pixels(1))[0].key == "one"


def test_a_node_that_lacks_the_files_stops_indexing(cluster, model, tmp_path):
    folder = put(tmp_path / "images", {"1.png": 1})
    with Index.create(folder=folder, model=model, cluster=cluster) as index:
        shutil.rmtree(index.directory / "model")
        with pytest.raises(SketchtexError, match=r"stopped on the node .* cannot read .*model"):
            index.update()
        assert len(index) == 0


def test_a_file_that_only_a_worker_cannot_read_is_not_skipped(tmp_path):
    stamps = list_folder(put(tmp_path, {"1.png": 1})).images
    reply = {"1.png": Refusal("no such file or directory")}
    assert "every node needs the folder" in _fault_of_node(reply, tmp_path, stamps)
    (tmp_path / "1.png").unlink()
    assert _fault_of_node(reply, tmp_path, stamps) is None


def test_the_command_schedules_on_gpu_workers(nodes, model, tmp_path):
    put(tmp_path, {f"{seed}.png": seed for seed in range(20)})
    command = [*COMMAND, "index", tmp_path, "--model", model, "--ray", nodes.address]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert "20 encoded on Ray" in done.stdout, done.stderr
    with Cluster(nodes.address) as on_gpus, Index.open(tmp_path, cluster=on_gpus) as index:
        assert index.search(pixels(5))[0].name == "5.png"
        assert len(on_gpus.shards.actors) == 1


def listening(parent):
    sockets = []
    for process in [parent, *parent.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):  # Idle workers come and go.
            sockets += process.net_connections()
    return {s.laddr.ip.removeprefix("::ffff:") for s in sockets if s.status == psutil.CONN_LISTEN}


def test_a_lost_nodes_shard_moves_to_the_other(built, nodes):
    assert listening(psutil.Process()) == {"127.0.0.1"}
    expected = exact_hits(built.alone)
    assert exact_hits(built.spread) == expected
    nodes.remove_node(next(iter(nodes.worker_nodes)), allow_graceful=False)
    assert exact_hits(built.spread) == expected


def test_a_local_cluster_stays_on_loopback_and_ends_with_the_command(model, tmp_path):
    Index.build(put(tmp_path, {"1.png": 1, "2.png": 2}), model=model).close()
    command = [*COMMAND, "serve", "--in", tmp_path, "--port", "0", "--ray", "local"]
    with tempfile.TemporaryDirectory() as files:
        own = {k: v for k, v in os.environ.items() if not k.startswith("RAY_")}
        server = psutil.Popen(command, stderr=subprocess.PIPE, env=own | {"RAY_TMPDIR": files})
        try:
            url = re.fullmatch(r"Draw at (\S+) .*\n", server.stderr.readline().decode())[1]
            reply = httpx.post(f"{url}v1/search", files={"query": tile(2)}, timeout=60)
            assert reply.json()["hits"][0]["path"].endswith("2.png")
            assert listening(server) == {"127.0.0.1"}
            started = server.children(recursive=True)
            assert not list(Path(files).glob("ray/session_latest/logs/dashboard.*"))
            assert Path(files, "ray/session_latest/logs/raylet.out").exists()
        finally:
            server.send_signal(signal.SIGTERM)
            assert server.wait(60) == 0
    left = psutil.wait_procs(started, timeout=3)[1]
    assert all(p.status() == psutil.STATUS_ZOMBIE for p in left)


def test_an_address_with_no_cluster_is_named(tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        command = [*COMMAND, "index", put(tmp_path, {"1.png": 1}), "--ray", address]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(f"Cannot use Ray at {address}: ")


@given(st.lists(st.lists(st.integers(1, 256), max_size=20), max_size=5), st.integers(1, 5))
def test_segments_stay_where_they_are_and_shards_stay_even(commits, shards):
    records, homes, names = [], {}, map(str, count())
    for sizes in commits:
        records += [SegmentRecord(next(names), 1, size, 0, "") for size in sizes]
        former, homes = homes, deal(records, homes, shards)
        assert former.items() <= homes.items()
        loads = [sum(r.size for r in records if homes[r.file] == s) for s in range(shards)]
        assert max(loads) - min(loads) <= max((r.size for r in records), default=0)
