"""An ordinary index of a million realistic codes, whose files do not exist."""

import hashlib
import shutil
from dataclasses import replace

import numpy as np

from bench.realistic import realistic_vectors
from bench.workspace import KEPT, Workspace
from sketchtex_export.data.public import unpacked
from sketchtex_rt import Index, _core
from sketchtex_rt.index.encoding import Rows
from sketchtex_rt.index.folder import Stamp
from sketchtex_rt.index.writer import Writer
from sketchtex_rt.model.manifest import fingerprint

IMAGES = 1_000_000
_SEGMENT_ROWS = 100_000
FOLDER_SIZE = 100


def real_indexes(workspace: Workspace) -> list[Index]:
    folders = (
        unpacked(workspace.data / "flickr15k.tar.gz") / "photo",
        workspace.data / "textures/test",
    )
    return [workspace.index(folder, workspace.model("default")) for folder in folders]


def large_index(workspace: Workspace) -> Index:
    place = KEPT / f"million-{fingerprint(workspace.model('default'))[:12]}"
    if not place.exists():
        galleries = [index.searcher.gallery for index in real_indexes(workspace)]
        real = np.vstack([_core.stored_vectors(g, range(g.rows)) for g in galleries])
        shutil.rmtree(draft := place.with_suffix(".draft"), ignore_errors=True)
        (folder := KEPT / "million-files").mkdir(exist_ok=True)
        with Index.create(draft, folder=folder, device="cpu") as index:
            _fill(index, real)
        draft.rename(place)
    return Index.open(place, device="cpu")


def _fill(index: Index, real: np.ndarray) -> None:
    writer, layout = Writer(index.directory, index.settings, index.model), index.model.layout
    for number, vectors in enumerate(realistic_vectors(layout, real, IMAGES, _SEGMENT_ROWS)):
        values, scales = layout.quantise(vectors)
        first, segment = number * _SEGMENT_ROWS, writer.store.new_name()
        names = [f"set{n // FOLDER_SIZE}/photo{n}.jpg" for n in range(first, first + len(values))]
        with writer.writing() as catalogue:
            ids = [
                catalogue.put_file(
                    name, Stamp(1, 1, 1), hashlib.sha256(name.encode()).digest(), 500, segment
                )
                for name in names
            ]
            rows = [
                Rows(v[None], s[None], [[0, 0, 1, 1]]) for v, s in zip(values, scales, strict=True)
            ]
            writer.put_rows(segment, ids, rows)
            catalogue.set_settings(replace(catalogue.settings(), complete=True))
    writer.close()
