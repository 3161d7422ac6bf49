"""An index against two plain dictionaries, through any sequence of changes."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from sketchtex_rt import Index
from sketchtex_rt.index.inspection import verify
from tiny import TINY_MODEL, grid, pixels, tile

NAMES = st.sampled_from([f"{folder}{n}.bmp" for folder in ("", "sub/") for n in range(3)])
KEYS = st.sampled_from(["0.bmp", "a", "b"])
SEEDS = st.integers(0, 7)  # Few, so that copies are common.
TAGS = st.sets(st.sampled_from("xy"))


def similarity(a, b):
    units = [grid(seed) / np.linalg.norm(grid(seed), axis=-1, keepdims=True) for seed in (a, b)]
    return (units[0] * units[1]).sum(axis=-1).mean()


class Library(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp()).resolve()
        (self.folder / "sub").mkdir()
        self.on_disk, self.indexed, self.added, self.ids, self.retired = {}, {}, {}, {}, set()
        self.write("stays.bmp", 8)
        self.index = Index.create(folder=self.folder, model=TINY_MODEL)
        self.update()

    def teardown(self):
        try:
            self.update()
            self.search(0, 20, set(), grouped=False)
            assert verify(self.folder) == []
        finally:
            self.index.close()
            shutil.rmtree(self.folder)

    @rule(name=NAMES, seed=SEEDS)
    def write(self, name, seed):
        # Every BMP has the same size, so only the content tells an edit or a swap.
        (self.folder / name).write_bytes(tile(seed, "BMP"))
        self.on_disk[name] = seed

    def pick(self, number):
        return sorted(self.on_disk.keys() - {"stays.bmp"})[number % (len(self.on_disk) - 1)]

    @precondition(lambda self: len(self.on_disk) > 1)
    @rule(number=SEEDS, name=NAMES, swap=st.booleans())
    def move(self, number, name, swap):
        old = self.pick(number)
        if swap and name in self.on_disk and name != old:
            (self.folder / name).rename(self.folder / ".aside")
            (self.folder / old).rename(self.folder / name)
            (self.folder / ".aside").rename(self.folder / old)
            self.on_disk |= {old: self.on_disk[name], name: self.on_disk[old]}
        else:
            (self.folder / old).replace(self.folder / name)
            self.on_disk[name] = self.on_disk.pop(old)

    @precondition(lambda self: len(self.on_disk) > 1)
    @rule(number=SEEDS)
    def delete(self, number):
        name = self.pick(number)
        (self.folder / name).unlink()
        del self.on_disk[name]

    @rule()
    def update(self):
        before, now, done = self.indexed, dict(self.on_disk), self.index.update()
        assert done.encoded == sum(seed not in before.values() for seed in now.values())
        assert (done.images, done.skipped) == (len(now) + len(self.added), [])
        ids = {
            path.relative_to(self.folder).as_posix(): n for n, path in self.index.paths().items()
        }
        for old, seed in before.items():
            holders = [name for name in now if now[name] == seed]
            if old in holders:  # Untouched.
                assert ids[old] == self.ids[old]
            elif holders and list(before.values()).count(seed) == 1:  # Moved.
                assert self.ids[old] in [ids[name] for name in holders]
            elif not holders and old in now and now[old] not in before.values():  # Edited.
                assert ids[old] == self.ids[old]
        assert done.removed == len({*self.ids.values()} - {*ids.values()})
        assert self.retired.isdisjoint(ids.values())
        self.retired |= {*self.ids.values()} - {*ids.values()}
        self.indexed, self.ids = now, ids

    @rule(key=KEYS, seed=SEEDS, tags=TAGS)
    def add(self, key, seed, tags):
        item = self.index.add(key, tile(seed, "BMP"), tags)
        assert item.id == self.added[key][2] if key in self.added else item.id not in self.retired
        self.added[key] = (seed, tags, item.id)

    @rule(key=KEYS)
    def remove(self, key):
        assert self.index.remove(key) == (key in self.added)
        if key in self.added:
            self.retired.add(self.added.pop(key)[2])
        assert self.index.get(key) is None

    @rule(rebuild=st.sampled_from([False, False, True]))
    def reopen(self, rebuild):
        self.index.close()
        self.index = Index.create(self.folder, rebuild=rebuild)
        if rebuild:
            self.indexed, self.ids = {}, {}

    @rule(seed=SEEDS, k=st.integers(1, 9), tags=TAGS, grouped=st.booleans())
    def search(self, seed, k, tags, grouped):
        held = {key: own for key, (own, has, _) in self.added.items() if tags <= has}
        files = {} if tags else {self.folder / name: own for name, own in self.indexed.items()}
        seeds = [*held.values(), *(set(files.values()) if grouped else files.values())]
        held |= files
        expected = sorted((similarity(seed, own) for own in seeds), reverse=True)[:k]
        hits = self.index.search(pixels(seed), k, kind="photo", tags=sorted(tags), grouped=grouped)
        np.testing.assert_allclose([hit.score for hit in hits], expected, atol=5e-3)
        for hit in hits:
            own = held.pop(hit.key or hit.path)
            assert abs(hit.score - similarity(seed, own)) < 5e-3
            assert hit.group_size == (1 if hit.key else list(files.values()).count(own))
            assert set(hit.tags) == (self.added[hit.key][1] if hit.key else set())


TestLibrary = Library.TestCase
TestLibrary.settings = settings(max_examples=30, stateful_step_count=40)
