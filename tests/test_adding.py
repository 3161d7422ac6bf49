import pickle
import shutil
import threading

import numpy as np
import pytest
from PIL import Image

from sketchtex_rt import Index, SketchtexError
from tiny import TINY_MODEL, pixels, put, tile


@pytest.fixture
def empty(tmp_path):
    with Index.create(tmp_path / "index", model=TINY_MODEL) as index:
        yield index


def keys(index, seed, k=20, **steering):
    return [hit.key for hit in index.search(pixels(seed), k, kind="photo", **steering)]


def test_add_get_replace_and_remove_by_key(empty):
    assert (empty.folder, len(empty), keys(empty, 1)) == (None, 0, [])
    first = empty.add("a/../b", tile(1), tags=["oak", "sale", "oak"])
    empty.add_batch([(7, pixels(2)), ("pil", Image.fromarray(pixels(3)), "oak")])
    assert (first.path, first.key, first.tags) == (None, "a/../b", ("oak", "sale"))
    assert empty.get("a/../b") == empty.item(first.id) == first
    assert [keys(empty, seed)[0] for seed in (1, 2, 3)] == ["a/../b", "7", "pil"]

    assert empty.add("a/../b", tile(4)).id == first.id
    assert (len(empty), empty.tags(), keys(empty, 4)[0]) == (3, {"oak": 1}, "a/../b")
    assert (empty.remove(7), empty.remove("7"), empty.remove_batch(["pil", "no"])) == (
        True,
        False,
        1,
    )
    assert [bool(item) for item in empty.get_batch([7, "a/../b"])] == [False, True]
    assert empty.item(10**30) is None
    assert empty.add("new", tile(5)).id == 4
    assert keys(Index.create(empty.directory), 5) == ["new", "a/../b"]


def test_tags_filter_before_the_top_k(empty):
    tags = [[f"of {n}" for n in (2, 3) if seed % n == 0] for seed in range(200)]
    empty.add_batch([(seed, tile(seed), tags[seed]) for seed in range(200)])
    everything = keys(empty, 1, 200)
    assert (
        keys(empty, 1, 9, tags="of 2", exact=True) == [k for k in everything if int(k) % 2 == 0][:9]
    )
    assert set(keys(empty, 1, 99, tags=["of 2", "of 3"])) == {str(n) for n in range(0, 200, 6)}
    assert keys(empty, 1, tags=["of 2", "unknown"]) == []


def test_an_added_item_has_a_picture_of_bounded_size(empty):
    large = np.asarray(Image.fromarray(pixels(1)).resize((2000, 1000), Image.Resampling.BILINEAR))
    empty.add_batch([("large", large), ("small", tile(2))])
    hit = pickle.loads(pickle.dumps(empty.search(large, kind="photo")))[0]
    expected = np.asarray(Image.fromarray(large).resize((768, 384))).astype(int)
    assert np.abs(hit.picture(384) - expected).mean() < 2
    np.testing.assert_array_equal(empty.get("small").picture(), pixels(2))
    empty.remove("large")
    with pytest.raises(SketchtexError, match="has left"):
        hit.picture()


@pytest.mark.parametrize(
    ("addition", "cause"),
    [
        (("b", b"words"), "'b': it is not an image"),
        (("", tile(2)), "key must be text"),
        ((1.5, tile(2)), "key must be text"),
        (("b" * 1025, tile(2)), "1,024"),
        (("\ud800", tile(2)), "Unicode"),
        (("b", tile(2), [3]), "tag must be text"),
        (("b", tile(2), list(map(str, range(257)))), "256 tags"),
        (tile(2), "list of"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_addition_is_named_and_stores_nothing(empty, addition, cause):
    with pytest.raises(SketchtexError, match=cause):
        empty.add_batch([("a", tile(1)), addition])
    assert len(empty) == 0


@pytest.mark.parametrize("change", ["nothing", "scales", "model", "damage"])
def test_added_items_outlive_updates_and_rebuilds(tmp_path, change):
    folder = put(tmp_path / "folder", {"a.png": 1, "b.png": 2})
    added = Index.build(folder, model=TINY_MODEL).add("a.png", tile(3), ["kept"])
    (folder / "a.png").unlink()
    assert Index.build(folder).last_update.images == 2
    options = {"scales": 2} if change == "scales" else {}
    if change == "model":
        options["model"] = shutil.copytree(TINY_MODEL, tmp_path / "other")
        with (tmp_path / "other/manifest.json").open("a") as manifest:
            manifest.write("\n")
    if change == "damage":
        shutil.rmtree(folder / ".sketchtex/segments")
    index = Index.build(folder, rebuild=True, **options)
    assert (index.get("a.png"), keys(index, 3)) == (added, ["a.png", None])
    assert len(list(index.directory.glob("model*"))) == 1


def test_adding_and_searching_do_not_wait_for_an_update(tmp_path, monkeypatch):
    monkeypatch.setattr("sketchtex_rt.index.update._COMMIT_SECONDS", 0)
    folder = put(tmp_path, {f"{seed}.png": seed for seed in range(9)})
    index, stop, seen = Index.create(folder=folder, model=TINY_MODEL), threading.Event(), []

    def meanwhile():
        index.add("mine", tile(99))
        seen.append(len(keys(index, 99)))
        stop.set()

    def progress(done, total):
        if done == 4:
            (thread := threading.Thread(target=meanwhile)).start()
            thread.join(20)

    assert (index.update(progress, stop).encoded, seen, index.settings.complete) == (4, [5], False)
    assert (index.update().encoded, len(index), index.settings.complete) == (5, 10, True)
