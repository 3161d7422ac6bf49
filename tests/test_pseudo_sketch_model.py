import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw

from photos import scene
from sketchtex_rt import Index, SketchtexError, Strokes
from sketchtex_rt.model.locate import SHIPPED, shipped_names
from sketchtex_rt.model.manifest import MANIFEST, Manifest

TURN = np.linspace(0, 2 * np.pi, 40)
SHAPES = {
    "disc": np.c_[np.cos(TURN), np.sin(TURN)],
    "square": np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]),
    "wedge": np.array([[-1, -1], [1, 1], [-1, 1], [-1, -1]]),
    "roof": np.array([[0, -1], [1, 1], [-1, 1], [0, -1]]),
}


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """Each shape twice, small and off-centre on a cluttered ground; and a photo of nothing."""
    folder, rng = tmp_path_factory.mktemp("shapes"), np.random.default_rng(0)
    for name, points in SHAPES.items():
        for copy in range(2):
            photo = Image.fromarray(scene(rng.integers(99), radius=0)[0])
            placed = points * rng.uniform(45, 75) + (200, 150) + rng.uniform(-30, 30, 2)
            ImageDraw.Draw(photo).polygon(placed.ravel().tolist(), "#d03030")
            photo.save(folder / f"{name}-{copy}.png")
    Image.new("RGB", (50, 50), "teal").save(folder / "flat.png")
    with pytest.MonkeyPatch.context() as patch:  # No weights are to be had.
        patch.setenv("SKETCHTEX_CACHE", str(folder / ".cache"))
        patch.setenv("SKETCHTEX_WEIGHTS", "none")
        with Index.build(folder, model="pseudo-sketch") as index:
            yield index


@pytest.mark.parametrize("facing", [1, -1])
@pytest.mark.parametrize("name", SHAPES)
def test_an_outline_finds_its_shape_facing_either_way(shapes, name, facing):
    hits = shapes.search(Strokes([SHAPES[name] * (facing, 1)]), k=2)
    assert {hit.path.stem for hit in hits} == {f"{name}-0", f"{name}-1"}
    assert hits[1].score > 0.8


def test_each_photo_finds_itself(shapes):
    for path in shapes.paths().values():
        assert shapes.search(Image.open(path), k=1, kind="photo")[0].path == path


@pytest.mark.parametrize("name", shipped_names())
def test_a_manifest_is_written_back_as_it_was(name, tmp_path):
    Manifest.read(SHIPPED / name).write(tmp_path)
    assert (tmp_path / MANIFEST).read_bytes() == (SHIPPED / name / MANIFEST).read_bytes()


def test_an_unknown_method_is_refused(tmp_path):
    shutil.copytree(SHIPPED / "pseudo-sketch", tmp_path, dirs_exist_ok=True)
    fields = json.loads((tmp_path / MANIFEST).read_bytes())
    fields["preparation"]["pseudo_sketch"] = "crayon"
    (tmp_path / MANIFEST).write_text(json.dumps(fields))
    with pytest.raises(SketchtexError, match="must be one of markov"):
        Manifest.read(tmp_path)
