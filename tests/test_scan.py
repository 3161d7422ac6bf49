"""The integer kernels and the search around them, against NumPy."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from devices import DEVICE
from sketchtex_rt import SketchtexError, _core

shapes = st.lists(
    st.tuples(st.integers(1, 90), st.sampled_from([1, 1, 7, 61])), min_size=1, max_size=3
)
segment_sizes = st.lists(
    st.sampled_from([1, 15, 16, 127, 128, 129, 150, 300]), min_size=1, max_size=3
)
on_cpu_only = pytest.mark.skipif(DEVICE == "cuda", reason="is about the CPU")
seeds = st.integers(0, 2**32)


def random_codes(rng, shapes, sparse, count):
    layout = _core.Layout(shapes, sparse)
    maps = [rng.standard_normal((count, *shape), dtype=np.float32) for shape in shapes]
    return layout.quantise(
        layout.unit_vectors([(m - 0.5).clip(min=0) if sparse else m for m in maps])
    )


def gallery_of(layout, values, scales, sizes=None, ids=None, dead=()):
    ids = np.arange(len(values)) if ids is None else ids
    parts = []
    with tempfile.TemporaryDirectory() as folder:
        for number, rows in enumerate(
            np.split(np.arange(len(values)), np.cumsum(sizes or [])[:-1])
        ):
            path = Path(folder, f"{number}.seg")
            boxes = [[row, 0, 0, 0] for row in rows]
            _core.write_segment(path, layout, values[rows], scales[rows], ids[rows].tolist(), boxes)
            parts.append((_core.Segment(path, layout), list(dead)))
    return _core.Gallery(layout, parts)


def scanner_of(gallery):
    return _core.Scanner(gallery, DEVICE)


def expected_dots(layout, queries, values):
    spans = [slice(layout.begin(n), layout.begin(n + 1)) for n in range(layout.layers)]
    return np.stack(
        [queries[:, s].astype(float) @ values[:, s].astype(float).T for s in spans], axis=-1
    )


def expected_cosines(layout, queries, codes):
    return expected_dots(layout, queries[0], codes[0]) * queries[1][:, None] * codes[1]


@given(shapes, st.booleans(), segment_sizes, st.integers(1, 5), seeds)
def test_sums_are_exact(shapes, sparse, sizes, count, seed):
    rng, layout = np.random.default_rng(seed), _core.Layout(shapes, sparse)
    values, scales = random_codes(rng, shapes, sparse, sum(sizes))
    queries = random_codes(rng, shapes, sparse and seed % 2 == 0, count)
    dots = scanner_of(gallery_of(layout, values, scales, sizes)).dots(*queries)
    np.testing.assert_array_equal(dots, expected_dots(layout, queries[0], values))


@pytest.mark.parametrize("sparse", [False, True])
def test_sums_pass_32_bits_at_the_largest_layer(sparse):
    layout, size = _core.Layout([(1024, 1024)], sparse), 2**20
    gallery = gallery_of(
        layout, np.full((17, size), 127, np.int8), np.ones((17, 1), np.float32), [16, 1]
    )
    queries = np.repeat(np.array([[127], [-127]], np.int8), size, axis=1)
    dots = scanner_of(gallery).dots(queries, np.ones((2, 1), np.float32))
    assert dots[..., 0].tolist() == [[127 * 127 * size] * 17, [-127 * 127 * size] * 17]


@given(shapes, st.booleans(), seeds)
def test_codes_keep_the_float_cosines(shapes, sparse, seed):
    rng, layout = np.random.default_rng(seed), _core.Layout(shapes, sparse)
    maps = [abs(rng.standard_normal((6, *shape), dtype=np.float32)) for shape in shapes]
    codes = layout.quantise(layout.unit_vectors(maps))
    cosines = expected_cosines(layout, codes, codes)
    np.testing.assert_allclose(cosines, _core.layer_cosines(maps, maps), atol=1 / 127)
    np.testing.assert_allclose(cosines.diagonal(), 1, atol=1e-5)


@given(
    st.booleans(), st.booleans(), segment_sizes, st.integers(1, 30), st.sampled_from([1, 3]), seeds
)
def test_search_returns_the_best_live_items(sparse, exact, sizes, k, regions, seed):
    shapes, weights = [(130, 1), (9, 30)], [0.7, 0.3]
    rng, layout = np.random.default_rng(seed), _core.Layout(shapes, sparse)
    sizes = [size * regions for size in sizes]
    codes, queries = (random_codes(rng, shapes, sparse, n) for n in (sum(sizes), 3))
    items = rng.permutation(sum(sizes) // regions) + 5
    dead, among = items[rng.random(len(items)) < 0.2], items[rng.random(len(items)) < 0.8]
    gallery = gallery_of(layout, *codes, sizes, items.repeat(regions), dead.tolist())

    found = scanner_of(gallery).search(*queries, weights, k=k, exact=exact, among=among.tolist())

    cosines = expected_cosines(layout, queries, codes)
    scores = (cosines @ weights).reshape(3, -1, regions).max(axis=2)
    allowed = np.isin(items, among) & ~np.isin(items, dead)
    for query, hits in enumerate(found):
        best = np.sort(scores[query, allowed])[::-1][:k]
        np.testing.assert_allclose([hit.score for hit in hits], best, atol=1e-6)
        for hit in hits:
            assert hit.id == items[int(hit.box[0]) // regions]
            np.testing.assert_allclose(hit.cosines, cosines[query, int(hit.box[0])], atol=1e-6)


@pytest.mark.parametrize("exact", [False, True])
def test_ties_go_to_the_lower_id(exact):
    layout, rng = _core.Layout([(64, 1)], False), np.random.default_rng(0)
    one = random_codes(rng, [(64, 1)], False, 1)
    gallery = gallery_of(
        layout, *(part.repeat(512, axis=0) for part in one), ids=rng.permutation(512)
    )
    assert [hit.id for hit in scanner_of(gallery).search(*one, [1], k=5, exact=exact)[0]] == [
        0,
        1,
        2,
        3,
        4,
    ]


def test_simnet_decides_the_order_and_its_errors_come_through():
    layout, rng = _core.Layout([(64, 1)], False), np.random.default_rng(0)
    codes, query = (random_codes(rng, [(64, 1)], False, n) for n in (300, 1))
    scanner = scanner_of(gallery_of(layout, *codes))
    hits = scanner.search(*query, [1], simnet=lambda cosines: -cosines[:, 0], k=3, exact=True)[0]
    assert [hit.id for hit in hits] == expected_cosines(layout, query, codes).ravel().argsort()[
        :3
    ].tolist()
    with pytest.raises(ZeroDivisionError):
        scanner.search(*query, [1], simnet=lambda _: 1 / 0)


@given(shapes, st.booleans(), segment_sizes, seeds)
def test_a_merged_segment_equals_a_fresh_one(shapes, sparse, sizes, seed):
    rng, layout = np.random.default_rng(seed), _core.Layout(shapes, sparse)
    values, scales = random_codes(rng, shapes, sparse, sum(sizes))
    live = rng.random(len(values)) < 0.7
    with tempfile.TemporaryDirectory() as folder:
        merged, fresh = Path(folder, "merged"), Path(folder, "fresh")
        gallery_of(layout, values, scales, sizes, dead=np.flatnonzero(~live).tolist()).write_merged(
            merged
        )
        ids = np.flatnonzero(live).tolist()
        _core.write_segment(
            fresh, layout, values[live], scales[live], ids, [[i, 0, 0, 0] for i in ids]
        )
        assert merged.read_bytes() == fresh.read_bytes()
        assert fresh.stat().st_size == _core.segment_bytes(layout, len(ids))


@given(st.integers(0, 27), st.integers(1, 255), st.booleans())
def test_an_altered_header_or_a_cut_file_is_refused(at, flip, cut):
    layout = _core.Layout([(64, 1)], False)
    codes = random_codes(np.random.default_rng(0), [(64, 1)], False, 20)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.seg")
        _core.write_segment(path, layout, *codes, range(20), [[0, 0, 1, 1]] * 20)
        content = bytearray(path.read_bytes())
        content[at] ^= flip
        path.write_bytes(
            path.read_bytes()[: at * flip] if cut and at * flip < len(content) else content
        )
        with pytest.raises(SketchtexError):
            _core.Segment(path, layout)


def test_features_that_are_not_finite_are_refused():
    with pytest.raises(SketchtexError, match="NaN"):
        _core.Layout([(64, 1)], False).quantise(np.full((1, 64), np.nan))


def test_threads_and_forked_children_get_the_same_hits():
    shapes, rng = [(256, 1), (128, 1)], np.random.default_rng(0)
    codes, queries = (random_codes(rng, shapes, False, n) for n in (20_000, 4))
    scanner = scanner_of(gallery_of(_core.Layout(shapes, False), *codes))

    def ids(_=None):
        return [[hit.id for hit in hits] for hits in scanner.search(*queries, [0.5, 0.5])]

    expected = ids()
    with ThreadPoolExecutor(6) as pool:
        assert all(found == expected for found in pool.map(ids, range(60)))
    if DEVICE == "cuda":  # It does not survive a fork.
        return
    if (child := os.fork()) == 0:
        os._exit(ids() != expected)
    assert os.waitpid(child, 0)[1] == 0


def python(code, **environment):
    command = [sys.executable, "-c", f"from sketchtex_rt import _core\n{code}"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@on_cpu_only
@pytest.mark.parametrize("name", _core.instruction_sets()[1:])
def test_every_other_instruction_set_passes_too(name):
    assert python("print(_core.instruction_set())", SKETCHTEX_ISA=name).stdout.strip() == name
    arguments = [__file__, "-q", "-p", "no:cacheprovider", "-k", "sums or best_live or ties"]
    run = python(f"import pytest; raise SystemExit(pytest.main({arguments}))", SKETCHTEX_ISA=name)
    assert run.returncode == 0, run.stdout


@on_cpu_only
def test_an_unknown_instruction_set_is_refused():
    assert "choose from" in python("_core.instruction_set()", SKETCHTEX_ISA="mmx").stderr


@on_cpu_only
@pytest.mark.skipif(sys.platform != "linux", reason="needs CPU affinity")
def test_threads_follow_the_cpus_allowed():
    code = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    code += "; print(_core.thread_count())"
    assert python(code, SKETCHTEX_THREADS="").stdout.strip() == "1"
    assert python(code, SKETCHTEX_THREADS="5").stdout.strip() == "5"


@pytest.mark.parametrize("rank", [40, 192])
def test_a_large_gallery_is_searched_through_a_pool_with_the_same_hits(rank):
    """At a low rank, one stripe of features predicts the rest; at full rank, none does."""
    layout, rng = _core.Layout([(64, 1)] * 3, False), np.random.default_rng(0)
    mixing = np.linalg.qr(rng.standard_normal((192, rank)))[0].T.astype(np.float32)

    def made(count):
        mixed = rng.standard_normal((count, rank), np.float32) @ mixing
        return layout.quantise(layout.unit_vectors(np.split(mixed, 3, axis=1)))

    rows, queries = 140_000, made(6)
    scanner = scanner_of(gallery_of(layout, *made(rows), [rows - 10, 10], dead=range(0, rows, 9)))
    filters = [{"among": list(range(0, rows, 2))}, {"among": [5, 9, rows - 1]}]
    tenths = {"groups": lambda ids: {n: 10 * n // rows for n in ids}, "k": 10}
    for options in ({}, {"k": 300}, {"colour_share": 0.4}, tenths, *filters):
        found, best = (
            scanner.search(
                *queries, [0.6, 0.4], exact=exact, expansion_rounds=2, shortlist_factor=5, **options
            )
            for exact in (False, True)
        )
        shared = sum(
            len({h.id for h in a} & {h.id for h in b}) for a, b in zip(found, best, strict=True)
        )
        assert shared >= 0.97 * sum(map(len, best)), options
        assert list(map(len, found)) == list(map(len, best))


@on_cpu_only
def test_a_query_that_leaves_its_pool_behind_gets_a_new_one():
    rng, layout = np.random.default_rng(0), _core.Layout([(64, 1)], False)
    scanner = _core.Scanner(gallery_of(layout, *random_codes(rng, [(64, 1)], False, 1 << 17)))
    first, unrelated = (random_codes(rng, [(64, 1)], False, 2) for _ in range(2))
    moved = [np.stack([a[0], b[1]]) for a, b in zip(first, unrelated, strict=True)]

    def best(queries, pool):
        return _core.best_rows(scanner, *queries, [1], None, 0, 20, 100, None, pool)[0].tolist()

    pool = _core.Pool(100)
    assert best(first, pool) == best(first, None)
    assert best(moved, pool) == best(moved, None)


@on_cpu_only
def test_a_remote_scan_gets_a_new_pool_for_a_filter():
    rng, rows = np.random.default_rng(0), 1 << 17
    layout, codes = _core.Layout([(64, 1)], False), random_codes(rng, [(64, 1)], False, rows)
    gallery, pools = gallery_of(layout, *codes), {}
    local = _core.Scanner(gallery)

    def shard(values, scales, weights, _, colour_share, count, shortlist, among, pool):
        own = pools.setdefault(pool[0], _core.Pool(pool[1]))
        asked = (values, scales, weights, None, colour_share, count, shortlist, among, own)
        return [_core.best_rows(local, *asked)]

    query, options = (
        (codes[0][5:6], codes[1][5:6], [1]),
        {"among": range(0, rows, 500), "expansion_rounds": 2},
    )
    found = _core.remote_scanner(gallery, shard).search(*query, **options)[0]
    assert [hit.id for hit in found] == [hit.id for hit in local.search(*query, **options)[0]]
    assert len(found) == 20
