"""Kills and full disks at seeded moments. For more than the tests run:

python tests/crashes.py kill 200
python tests/crashes.py fill 40 FOLDER   # on a small disk of its own, which it fills
"""

import multiprocessing
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from sketchtex_rt import Index, SketchtexError
from sketchtex_rt.index import database, segments, update
from sketchtex_rt.index.inspection import verify
from tiny import TINY_MODEL, grid, pixels, put, tile

JOBS = ("build", "update", "compact", "add", "rebuild", "migrate")
FORMAT_1 = TINY_MODEL.parent


class Trial:
    """A folder, an index that is behind it, and a job that brings the index up to date."""

    def __init__(self, job, seed, root, index):
        self.job, self.folder, self.index, self.log = job, root / "folder", index, root / "log"
        self.rng = rng = random.Random(seed)
        self.files = {f"{n % 3}/{n:02}.png": n for n in range(24)}
        self.added = {}
        self.writes = []
        self.log.touch()
        put(self.folder, self.files)
        if job == "migrate":
            shutil.copytree(FORMAT_1, index)
            with Index.open(index) as stored:
                self.stored = sorted(path.name for path in stored.paths().values())
            self.files, self.writes = {}, [("first", 100), ("second", 101)]
        elif job != "build":
            self.added = {f"key {n}": 100 + n for n in range(6)}
            with Index.build(self.folder, index, model=TINY_MODEL) as built:
                built.add_batch([(key, tile(seed)) for key, seed in self.added.items()])
        if job == "add":
            self.writes = [
                (f"key {rng.randrange(9)}", rng.choice([None, 200 + n])) for n in range(16)
            ]
        if job in ("update", "compact"):
            names = rng.sample(sorted(self.files), 16)
            for name in names[:4]:
                moved = (self.folder / name).rename(self.folder / Path(name).name)
                self.files[moved.name] = self.files.pop(name)
            for name in names[4:10]:
                (self.folder / name).unlink()
                del self.files[name]
            new = {name: 300 + n for n, name in enumerate([*names[10:], "a.png", "b.png", "c.png"])}
            put(self.folder, new)
            self.files |= new

    def work(self, step):
        """Calls `step` with the phase that it enters, and logs what has been acknowledged."""
        update._COMMIT_SECONDS = 0  # So that each report of progress acknowledges a file.
        for owner, method, phase in (
            (segments.SegmentStore, "compact", "compacting"),
            (database.Database, "_migrate", "migrating"),
        ):
            setattr(owner, method, _announced(getattr(owner, method), step, phase))
        with self.log.open("ab", buffering=0) as log:

            def acknowledge(*_):
                log.write(b".")
                step("writing")

            step("writing")
            if not self.writes:
                scales = self.rng.choice([1, 2]) if self.job == "rebuild" else None
                Index.build(
                    self.folder,
                    self.index,
                    model=TINY_MODEL,
                    scales=scales,
                    rebuild=self.job == "rebuild",
                    progress=acknowledge,
                )
                return
            index = Index.open(self.index)
            for key, seed in self.writes:
                index.remove(key) if seed is None else index.add(key, tile(seed))
                acknowledge()

    def _added_after(self, count):
        state = self.added | dict(self.writes[:count])
        return {key: seed for key, seed in state.items() if seed is not None}

    def check(self):
        acknowledged = self.log.stat().st_size
        if self.job == "build" and not (self.index / database.CATALOGUE).exists():
            assert acknowledged == 0
        else:
            assert verify(self.index) == []
            with Index.open(self.index) as index:
                self._check_survivor(index, acknowledged)
        if self.job != "migrate":
            self._check_rerun(acknowledged)

    def _check_survivor(self, index, acknowledged):
        # The write that was under way may or may not have been committed.
        possible = [self._added_after(acknowledged), self._added_after(acknowledged + 1)]
        held = {item.key: item.picture().tobytes() for item in index.items() if item.key}
        assert held in [{key: pixels(seed).tobytes() for key, seed in p.items()} for p in possible]
        for item in index.items():
            if item.key:
                assert index.search(item.picture(), 1, kind="photo")[0].id == item.id
        names = sorted(str(path.relative_to(index.folder)) for path in index.paths().values())
        if self.job == "migrate":
            assert names == self.stored
            assert len(index.search(grid(0), 99, kind="photo")) == len(index)
            index.add("again", tile(1))
            assert (verify(self.index), len(index.paths())) == ([], len(self.stored))
        if self.job == "build":
            assert set(names) >= set(sorted(self.files)[:acknowledged])

    def _check_rerun(self, acknowledged):
        with Index.build(self.folder, self.index, model=TINY_MODEL) as index:
            if self.job == "build":
                assert index.last_update.encoded <= len(self.files) - acknowledged
            for key, seed in self.writes:
                index.remove(key) if seed is None else index.add(key, tile(seed))
            place, scales = self.log.with_name("fresh"), index.settings.scales
            with Index.build(self.folder, place, model=TINY_MODEL, scales=scales) as fresh:
                added = self._added_after(len(self.writes))
                fresh.add_batch([(key, tile(seed)) for key, seed in added.items()])
                for seed in (0, 101, 300):
                    assert _hits(index, seed) == _hits(fresh, seed)
            with index.catalogue.reading():
                counted = {record.file for record in index.catalogue.segments()}
        assert {path.name for path in self.index.glob("segments/*")} == counted


def _announced(method, step, phase):
    def announced(*arguments):
        step(phase)
        result = method(*arguments)
        step("writing")
        return result

    return announced


def _hits(index, seed):
    hits = index.search(pixels(seed), 99, kind="photo", exact=True)
    return {hit.key or hit.path: hit.score for hit in hits}


def _processes():
    """They start from one that has imported everything, and so cost milliseconds."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["sketchtex_rt.index.index", "filelock"])
    return context


def _report_steps(trial, pipe):
    trial.work(pipe.send)


def _run(trial, steps=None, delay=0.0):
    """Kills it `delay` seconds after that many steps. Returns the phases that it had entered."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    child = _processes().Process(target=_report_steps, args=(trial, theirs))
    child.start()
    theirs.close()
    phases = []
    with suppress(EOFError):
        while True:
            phases.append((ours.recv(), time.monotonic()))
            if len(phases) == steps:
                time.sleep(delay)
                child.kill()
    child.join()
    assert child.exitcode in (0, -9)
    return phases, child.exitcode == -9


def kill(count, seed=0):
    """Returns how many kills came in each job and phase."""
    rng, tally, rehearsals = random.Random(seed), Counter(), {}
    while tally.total() < count:
        job = JOBS[tally.total() % len(JOBS)]
        with tempfile.TemporaryDirectory() as root:
            trial = Trial(job, rng.random(), Path(root), Path(root, "index"))
            if job not in rehearsals:
                rehearsals[job], _ = _run(trial)
                trial.check()
                continue
            # A random moment of the job's time; or of its merges, or its migration.
            phases = rehearsals[job]
            only = {"compact": "compacting", "migrate": "migrating"}.get(job)
            spans = [b - a if only in (None, p) else 0 for (p, a), (_, b) in pairwise(phases)]
            [step] = rng.choices(range(len(spans)), spans)
            phases, killed = _run(trial, step + 1, rng.uniform(0, spans[step]))
            trial.check()
            if killed:
                tally[job, phases[-1][0]] += 1
    return tally


def _fill_then_work(trial, ballast, steps, spare):
    def step(_):
        nonlocal steps
        if (steps := steps - 1) == 0:
            ballast.write_bytes(bytes(max(0, shutil.disk_usage(ballast.parent).free - spare)))

    try:
        trial.work(step)
    except SketchtexError as error:
        assert any(words in str(error) for words in ("No space", "is full", "is free")), error
        sys.exit(28)


def fill(count, disk, seed=0):
    """Leaves a few blocks free at a random step. Returns how many jobs of each kind then failed."""
    assert shutil.disk_usage(disk).total < 100e6, "This needs a small disk of its own."
    rng, tally, ballast = random.Random(seed), Counter(), Path(disk, "ballast")
    while tally.total() < count:
        job = JOBS[tally.total() % len(JOBS)]
        with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory(dir=disk) as place:
            trial = Trial(job, rng.random(), Path(root), Path(place, "index"))
            steps = rng.choice([1, rng.randint(1, 30)])
            child = _processes().Process(
                target=_fill_then_work, args=(trial, ballast, steps, 4096 * rng.randrange(24))
            )
            child.start()
            child.join()
            assert child.exitcode in (0, 28)
            if (trial.index / database.CATALOGUE).exists():
                Index.open(trial.index).close()  # While the disk is still full.
            ballast.unlink(missing_ok=True)
            trial.check()
            tally[job] += child.exitcode == 28
    return tally


if __name__ == "__main__":
    os.environ.setdefault("SKETCHTEX_THREADS", "1")
    print({"kill": kill, "fill": fill}[sys.argv[1]](int(sys.argv[2]), *sys.argv[3:]))
