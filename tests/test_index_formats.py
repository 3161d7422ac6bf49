"""Format 2 as it was released, and the way there from format 1. Never remake the stored indexes.

`format-2` holds tiny.tile(n) as 00.png to 19.png, less the deleted 07.png; a copy of 03.png; two
maps of one material (20 and 21); a skipped file; and two added items (30 and 31), after a third was
removed.
"""

import hashlib
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from sketchtex_rt import Index
from sketchtex_rt.index.inspection import describe, verify
from tiny import TINY_MODEL, pixels, put, tile


def stored(number, tmp_path):
    return shutil.copytree(TINY_MODEL.parents[1] / f"format-{number}", tmp_path / "index")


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
