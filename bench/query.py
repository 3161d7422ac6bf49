"""`default` from end to end, against CLIP ViT-B/32 + Faiss."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from bench.clip_peer import ClipSearch
from bench.timing import Contender, against, race
from bench.workspace import Row, Workspace
from sketchtex_rt import Index
from sketchtex_rt.index.folder import image_files

SKETCHES = {
    "a page of pattern": "sketches/patterns",
    "an object": "objects/sketch",
    "a motif drawn once": "sketches/motifs",
}


def _in_turn(search: Callable[[Path, int], object], files: list[Path]) -> Contender:
    order = np.random.default_rng(0).permutation(len(files))
    return lambda number: search(files[order[number % len(files)]], 20)


def run(workspace: Workspace) -> Iterator[Row]:
    folder = workspace.data / "textures/test"
    photos = image_files(folder)
    peers = {
        "CLIP fp32 + Faiss": ClipSearch(int8=False),
        "CLIP int8 + Faiss": ClipSearch(int8=True),
    }

    def indexing(peer: ClipSearch) -> Contender:
        return lambda _: peer.index(photos)

    with tempfile.TemporaryDirectory() as place:
        ours = {"ours": lambda _: Index.build(folder, place, rebuild=True).close()}
        times = race(ours | {name: indexing(peer) for name, peer in peers.items()}, rounds=2)
        each = {name: total / len(photos) for name, total in times.items()}
        yield from against(f"indexing {len(photos)} photos, per photo", each.pop("ours"), each)

        index = Index.open(place)
        searches = {"ours": index.search} | {name: peer.search for name, peer in peers.items()}
        for case, sketches in SKETCHES.items():
            files = image_files(workspace.data / sketches)
            times = race({name: _in_turn(search, files) for name, search in searches.items()}, 4)
            yield from against(f"file to top 20, {case}", times.pop("ours"), times)
