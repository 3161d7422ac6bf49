"""Indexes and models of released formats, which every later release must open. Never remake them.

`format-1` holds 40 seeded grids of colour, with the eighth deleted. Its model's one layer is the
mean colour of each cell.

`format-2` holds tiny.tile(n) as 00.png to 19.png, less the deleted 07.png; a copy of 03.png; two
maps of one material (20 and 21); a skipped file; and two added items (30 and 31), after a third was
removed.

`model-2` has a small random head, which predicts a tiling from the mean colour of each quarter.
"""

import hashlib
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from sketchtex_rt import Index
from sketchtex_rt.index.inspection import describe, verify
from sketchtex_rt.model.model import Model
from sketchtex_rt.model.views import View
from tiny import TINY_MODEL, pixels, put, tile

STORED = TINY_MODEL.parents[1]


def stored(number, tmp_path):
    return shutil.copytree(STORED / f"format-{number}", tmp_path / "index")


@pytest.mark.parametrize("exact", [False, True])
def test_format_1_opens_whole(tmp_path, exact):
    index = Index.open(stored(1, tmp_path))
    rng = np.random.default_rng(0)
    grids = np.array([rng.integers(0, 256, (4, 4, 3)) for _ in range(40)])
    units = grids / np.linalg.norm(grids, axis=-1, keepdims=True)
    assert sorted(path.name for path in index.paths().values()) == [
        f"{n:02}.png" for n in range(40) if n != 7
    ]
    for number, grid in enumerate(grids):
        hits = index.search(np.kron(grid, np.ones((4, 4, 1))), k=3, kind="photo", exact=exact)
        found = [int(hit.path.stem) for hit in hits]
        assert (found[0] == number) == (number != 7)
        cosines = (units[found] * units[number]).sum(axis=-1).mean(axis=(1, 2))
        np.testing.assert_allclose([hit.score for hit in hits], cosines, atol=5e-3)


def test_format_2_opens_whole(tmp_path):
    index = Index.open(stored(2, tmp_path))
    names = {n: f"{n:02}.png" for n in range(20) if n != 7}
    names |= {20: "oak_2k_albedo.png", 21: "oak_4k_normal.png", 30: "sku-1", 31: "sku-2"}
    assert sorted(item.name for item in index.items()) == sorted([*names.values(), "copy.png"])
    for seed, name in names.items():
        hits = index.search(pixels(seed), 99, kind="photo")
        assert (len(hits), hits[0].name, hits[0].score) == (22, name, pytest.approx(1, abs=1e-4))
        assert hits[0].group_size == (2 if seed in (3, 20, 21) else 1)
    assert (index.tags(), index.get("sku-1").tags) == ({"floor": 2, "sale": 1}, ("floor", "sale"))
    np.testing.assert_array_equal(index.get("sku-2").picture(), pixels(31))
    assert [path.name for path, _ in describe(index.directory).skipped] == ["broken.jpg"]
    assert verify(index.directory) == []


def test_a_reader_leaves_format_1_as_it_is_and_follows_a_writer_that_migrates_it(tmp_path):
    place = stored(1, tmp_path)
    before = (place / "catalogue.sqlite").read_bytes()
    reader = Index.open(place)
    hits = reader.search(pixels(0), 99, kind="photo")
    assert (reader.get("new"), reader.tags(), describe(place).format) == (None, {}, 1)
    assert (verify(place), (place / "catalogue.sqlite").read_bytes()) == ([], before)

    # Ids 1 to 40 have been given out.
    assert Index.open(place).add("new", tile(0), ["tag"]).id == 41
    assert (describe(place).format, verify(place), reader.get("new").tags) == (2, [], ("tag",))
    assert reader.search(pixels(0), 99, kind="photo")[1:] == hits


def test_an_update_migrates_format_1_without_encoding_and_groups_it(tmp_path):
    place = stored(1, tmp_path).rename(tmp_path / ".sketchtex")
    # The stored index came without its files, so it is told that these are the ones.
    with closing(sqlite3.connect(place / "catalogue.sqlite")) as sql, sql:
        ids = {name.decode(): n for n, name in sql.execute("SELECT id, name FROM items")}
        for name, item_id in ids.items():
            content = put(tmp_path, {name: item_id}).joinpath(name).read_bytes()
            row = [len(content), hashlib.sha256(content).digest(), item_id]
            sql.execute("UPDATE items SET size = ?, sha256 = ? WHERE id = ?", row)
        sql.execute("UPDATE sqlite_sequence SET seq = 77")
    for old, new in (("00.png", "oak_albedo.png"), ("01.png", "oak_normal.png")):
        (tmp_path / old).rename(tmp_path / new)
        ids[new] = ids.pop(old)
    index = Index.build(put(tmp_path, {"new.png": 99}))
    assert {item.name: item.id for item in index.items()} == ids | {"new.png": 78}
    assert (index.last_update.encoded, len(index.items(grouped=True))) == (1, 39)


def test_a_model_of_format_2_encodes_as_it_did():
    views = [View(pixels(0), is_sketch=False), View(pixels(0), is_sketch=True, tile_share=0.5)]
    vectors = np.array(Model(STORED / "model-2", device="cpu").vectors(views))
    expected = [[-0.218, 0.976, 0.879, -0.477], [0.476, 0.879, -0.315, -0.949]]
    np.testing.assert_allclose(vectors[:, [0, 1, 128, 129]], expected, atol=2e-3)
