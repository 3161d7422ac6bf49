"""Indexes written by released formats, which every later release must open. Never remake them.

`format-1` holds 40 seeded grids of colour, with the eighth deleted. Its model's one layer is the
mean colour of each cell.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

from sketchtex_rt import Index


@pytest.mark.parametrize("exact", [False, True])
def test_format_1_opens_whole(tmp_path, exact):
    index = Index.open(
        shutil.copytree(Path(__file__).parent / "stored/format-1", tmp_path / "index")
    )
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
