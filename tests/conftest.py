import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from sketchtex_rt import Index
from sketchtex_rt.synthetic import render
from sketchtex_rt.synthetic.motifs import MOTIFS

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.register_profile("few", settings.get_profile("seeded"), max_examples=3)
settings.load_profile(os.environ.get("SKETCHTEX_TEST_EXAMPLES", "seeded"))

LIBRARY_MOTIFS = ("bricks", "checks", "cracks", "dots", "stripes", "web", "zigzag")


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real images in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """Six generated textures of each motif, in folders by motif. Tests must not change it."""
    folder, rng = tmp_path_factory.mktemp("library"), np.random.default_rng(11)
    for name in LIBRARY_MOTIFS:
        (folder / name).mkdir()
        for number in range(6):
            render.texture(MOTIFS[name](rng), rng).save(folder / name / f"{number}.jpg")
    Index.build(folder).close()
    return folder


@pytest.fixture(scope="session")
def index(library):
    with Index.open(library) as opened:
        yield opened


@pytest.fixture
def own_library(library, tmp_path):
    """An indexed copy to change."""
    return Path(shutil.copytree(library, tmp_path / "library"))


@pytest.fixture(scope="session")
def sketches(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("sketches"), np.random.default_rng(12)
    for name in ("checks", "web", "zigzag"):
        (folder / name).mkdir()
        render.sketch(MOTIFS[name](rng).marks, rng).save(folder / name / "0.png")
    return folder


@pytest.fixture(scope="session")
def zigzag(sketches):
    return sketches / "zigzag" / "0.png"


@pytest.fixture(scope="session")
def textures_index(data, tmp_path_factory):
    with Index.build(data / "textures/test", tmp_path_factory.mktemp("textures")) as built:
        yield built
