"""What a query's part stands for, when indexes differ or change."""

from sketchtex_rt import Index, Like
from sketchtex_rt.searching import SearchOptions
from tiny import TINY_MODEL, pixels, tile


def filled(place, seeds):
    index = Index.create(place, model=TINY_MODEL)
    index.add_batch([(f"seed {seed}", tile(seed)) for seed in seeds])
    return index


def test_another_indexs_item_is_taken_by_its_picture(tmp_path):
    first, second = filled(tmp_path / "a", [1, 2]), filled(tmp_path / "b", [2, 1])
    assert first.get("seed 1").id != second.get("seed 1").id
    assert second.search(first.get("seed 1"))[0].key == "seed 1"


def test_a_prepared_file_outlives_the_stored_copy_that_it_matched(tmp_path):
    index = filled(tmp_path, [1, 2])
    prepared = index.prepare(tile(1), SearchOptions(kind="photo"))
    index.add("seed 1", tile(3))
    assert index.search(prepared) == index.search(tile(1), kind="photo")
    assert index.search(prepared)[0].score < 0.999


def test_keys_that_share_a_picture_are_separate_hits(tmp_path):
    index = filled(tmp_path, [1, 2])
    index.add("twin", tile(1))
    assert {hit.key for hit in index.search(tile(1), 2)} == {"seed 1", "twin"}


def test_kind_reaches_a_weighted_part(tmp_path):
    index = filled(tmp_path, [1, 2])
    for kind in ("sketch", "photo"):
        assert index.search(Like(pixels(5), 2), kind=kind).kind == kind
