"""Folders as they really change, and several processes at one index."""

import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from sketchtex_rt import Index, SketchtexError
from sketchtex_rt.index import behind, directory, reading, watching
from sketchtex_rt.index.inspection import describe
from tiny import TINY_MODEL, pixels, put, tile


@pytest.fixture
def folder(tmp_path):
    return put(tmp_path / "folder", {"a.png": 1, "b.png": 2, "sub/c.png": 3, "sub/deep/d.png": 4})


@pytest.fixture
def tiny(folder):
    with Index.build(folder, model=TINY_MODEL) as index:
        yield index


def counts(index):
    done = index.update()
    return done.images, done.encoded, done.removed


def ids(index):
    return {path.name: item_id for item_id, path in index.paths().items()}


def test_an_update_with_no_changes_reads_no_image_and_commits_nothing(tiny, folder, monkeypatch):
    (folder / "bad.png").write_text("words")
    skipped, version = tiny.update().skipped, tiny.version
    monkeypatch.setattr(reading, "read_file", None)
    assert (tiny.update().skipped, len(skipped), tiny.version) == (skipped, 1, version)
    monkeypatch.undo()
    put(folder, {"bad.png": 5})
    assert (counts(tiny), tiny.last_update.skipped) == ((5, 1, 0), [])


def test_shifted_dates_and_a_renamed_subfolder_encode_nothing(tiny, folder):
    before = ids(tiny)
    for number, path in enumerate(folder.glob("**/*.png")):
        os.utime(path, (number, number))
    (folder / "sub").rename(folder / "other")
    assert (counts(tiny), ids(tiny)) == ((4, 0, 0), before)


def test_an_edit_that_keeps_size_and_date_is_seen(tiny, folder):
    (path := folder / "e.bmp").write_bytes(tile(5, "BMP"))
    tiny.update()
    before = path.stat()
    path.write_bytes(tile(6, "BMP"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert counts(tiny) == (5, 1, 0)
    assert tiny.search(pixels(6), kind="photo")[0].path == path


def test_a_file_that_breaks_leaves_and_one_that_cannot_be_opened_stays(tiny, folder, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    (folder / "a.png").write_bytes(tile(1)[:60])
    assert counts(tiny) == (3, 0, 1)
    put(folder, {"b.png": 9})
    monkeypatch.setattr(reading, "read_file", refuse)
    assert (counts(tiny), tiny.last_update.skipped[1].reason) == ((3, 0, 0), "permission denied")
    monkeypatch.undo()
    assert counts(tiny) == (3, 1, 0)


def test_names_with_no_suffix_go_by_content_and_unread_formats_are_named(tiny, folder):
    put(folder, {"download": 5, "photo.jpg?w=800": 6, "WRONG.JPG": 7, "half.png.part": 8})
    (folder / "LICENSE").write_text("words")
    (folder / "raw.CR2").write_text("words")
    put(folder, {".Trashes/1.png": 9})
    os.mkfifo(folder / "pipe.png")
    assert counts(tiny) == (7, 3, 0)
    assert tiny.last_update.skipped == [(folder / "raw.CR2", ".cr2 files are not read")]


@pytest.mark.parametrize("linked", [False, True])
def test_an_unmounted_subfolder_keeps_its_entries_until_it_is_deleted(tiny, folder, linked):
    drive, point = folder.with_name("drive"), folder / "sub"
    if linked:
        point = point.rename(folder.with_name("point"))
        (folder / "sub").symlink_to(point)
        tiny.update()
    point.rename(drive)
    point.mkdir()
    for _ in range(2):
        assert counts(tiny) == (4, 0, 0)
        assert "not mounted" in dict(tiny.last_update.skipped)[folder / "sub"]
    drive.replace(point)
    assert (counts(tiny), tiny.last_update.skipped) == ((4, 0, 0), [])
    (folder / "sub").rename(drive)
    assert counts(tiny) == (2, 0, 2)


def test_a_subfolder_that_its_owner_empties_loses_its_entries(tiny, folder):
    (folder / "sub/deep/d.png").unlink()
    assert (counts(tiny), tiny.last_update.skipped) == ((3, 0, 1), [])


def test_a_run_that_would_not_fit_is_refused_before_it_starts(tiny, folder, monkeypatch):
    put(folder, {f"new/{n}.png": n for n in range(10, 310)})
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**9, free=100_000))
    with pytest.raises(SketchtexError, match=r"300 images needs about 0\.\d MB .* 0\.1 MB is free"):
        tiny.update(progress=lambda *_: pytest.fail("It began."))


def test_hundreds_of_one_file_updates_stay_near_the_size_of_a_fresh_build(tiny, folder, tmp_path):
    put(folder, {f"many/{n}.png": n for n in range(10, 210)})
    for number in range(200):
        put(folder, {f"many/{10 + number * 7 % 150}.png": 1000 + number})
        tiny.update()
    Index.build(folder, tmp_path / "fresh", model=TINY_MODEL).close()
    worn, fresh = describe(folder), describe(tmp_path / "fresh")
    assert worn.segments <= 6
    assert worn.bytes < 1.25 * fresh.bytes


CHANGES = {
    "added": lambda folder: put(folder, {"sub/e.png": 5}),
    "added in a new folder": lambda folder: put(folder, {"new/er/e.png": 5}),
    "deleted": lambda folder: (folder / "sub/deep/d.png").unlink(),
    "folder deleted": lambda folder: shutil.rmtree(folder / "sub"),
    "renamed": lambda folder: (folder / "a.png").rename(folder / "z.png"),
    "edited": lambda folder: (folder / "b.png").write_bytes(tile(5, "BMP")),
}


@pytest.mark.parametrize(
    ("change", "few"), [(c, few) for c in CHANGES for few in (0, 500) if few or c != "edited"]
)
def test_a_quick_look_sees_changes_and_only_those(tiny, folder, change, few, monkeypatch):
    monkeypatch.setattr(behind, "_SECONDS", 60)
    monkeypatch.setattr(behind, "_FEW_FILES", few)
    (folder / "bad.png").write_text("words")
    (folder / "link.png").symlink_to("b.png")
    for path in (folder, *folder.glob("sub/**")):
        os.utime(path, (1, 1))
    tiny.update()
    (folder / "notes").mkdir()
    for name in ("notes/a.txt", "sub/._c.png"):
        (folder / name).write_text("words")
    assert not tiny.is_behind()
    CHANGES[change](folder)
    assert tiny.is_behind()
    tiny.update()
    assert not tiny.is_behind()


@pytest.mark.parametrize("events", [True, False])
def test_watching_keeps_up_also_where_the_system_sends_no_events(tiny, folder, events, monkeypatch):
    def exhausted(*_, **__):
        raise OSError("OS file watch limit reached")

    if not events:
        monkeypatch.setattr("watchfiles.watch", exhausted)
        monkeypatch.setattr(watching, "_POLL_SECONDS", 0)
        monkeypatch.setattr(watching, "_IDLE_SHARE", 0)
    stop = threading.Event()
    (deadline := threading.Timer(20, stop.set)).start()
    updates = tiny.watch(stop=stop)
    assert next(updates).encoded == 0
    put(folder, {"new/e.png": 5})
    assert next(updates).encoded == 1
    (folder / "a.png").unlink()
    assert next(updates).removed == 1
    stop.set()
    deadline.cancel()
    assert list(updates) == []


def test_a_second_indexer_waits_and_then_sees_the_folder_as_it_is(tiny, folder):
    with directory.update_lock(tiny.directory):
        command = [sys.executable, "-m", "sketchtex_rt", "index", folder]
        second = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        assert "Waiting for another process" in second.stderr.readline()
        put(folder, {"e.png": 5})
    assert "5 images" in second.communicate()[0]


def test_searches_see_whole_states_while_other_processes_write(tiny, folder):
    """Items come and go in pairs, so a search that sees one of a pair must see the other."""
    code = """
import sys
from sketchtex_rt import Index
from tiny import tile
index, first = Index.open(sys.argv[1]), int(sys.argv[2])
for n in range(first, first + 40):
    index.add_batch([(f"{n} {half}", tile([n, half])) for half in (0, 1)])
    if n % 4:
        index.remove_batch([f"{n - 1} 0", f"{n - 1} 1"])
"""
    writers = [
        subprocess.Popen([sys.executable, "-c", code, folder, first], cwd=TINY_MODEL.parents[2])
        for first in ("100", "200")
    ]

    def search(query):
        sizes = set()
        while any(writer.poll() is None for writer in writers):
            keys = {hit.key for hit in tiny.search(query, 999, kind="photo")} - {None}
            assert len(keys) == 2 * len({key.split()[0] for key in keys})
            sizes.add(len(keys))
            threading.Event().wait(0.002)
        return sizes

    with ThreadPoolExecutor() as pool:
        searches = pool.map(search, [pixels(1), tile([103, 0]), folder / "a.png"])
        for number in range(10):
            put(folder, {"b.png": 50 + number})
            tiny.update()
        assert len(set().union(*searches)) > 2
    assert [writer.returncode for writer in writers] == [0, 0]
    kept = {
        f"{n} {h}" for first in (100, 200) for n in range(first + 3, first + 40, 4) for h in "01"
    }
    assert {item.key for item in tiny.items()} == kept | {None}
