import json
import os
import random
import shutil

import numpy as np
import pytest
from PIL import Image, ImageChops
from typer.testing import CliRunner

from sketchtex_rt import Index, SketchtexError
from sketchtex_rt.cli import app
from sketchtex_rt.index.duplicates import find_duplicates
from sketchtex_rt.index.inspection import verify
from sketchtex_rt.index.vectors import export_vectors
from tiny import TINY_MODEL, pixels, put, tile


@pytest.fixture
def folder(tmp_path):
    files = {"oak_albedo.png": 1, "oak_normal.png": 2, "a.png": 3, "copy.png": 3, "gone.png": 4}
    put(tmp_path / "folder", files | {f"more/{n}.png": n for n in range(10, 30)})
    (tmp_path / "folder/bad.jpg").write_text("words")
    with Index.build(tmp_path / "folder", model=TINY_MODEL) as index:
        index.add("mine", tile(5), ["sale"])
        (index.folder / "gone.png").unlink()
        index.update()
    return tmp_path / "folder"


def sketchtex(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_info(folder):
    facts = json.loads(sketchtex("info", folder, "--json").stdout)
    assert [facts[name] for name in ("images", "files", "added", "groups")] == [25, 24, 1, 23]
    assert (facts["model"], facts["tags"]) == (str(TINY_MODEL), {"sale": 1})
    assert facts["bytes"] == sum(p.stat().st_size for p in folder.glob(".sketchtex/**/*.*"))
    assert "bad.jpg: it is not an image" in sketchtex("info", "--in", folder).stdout


def test_search_collapses_groups_and_says_what_it_did(folder, tmp_path):
    (query := tmp_path / "query.bmp").write_bytes(tile(1, "BMP"))
    search = ("search", query, "--in", folder, "--as", "photo", "-k", 99)
    run = sketchtex(*search)
    assert (run.stdout.count("\n"), "oak_normal" in run.stdout) == (1 + 23, False)
    assert ("as a photo" in run.stderr, "--all" in run.stderr) == (True, True)
    assert "behind" not in run.stderr
    assert sketchtex(*search, "--all").stdout.count("\n") == 1 + 25
    [hit] = json.loads(sketchtex(*search, "--tag", "sale", "--json").stdout)["hits"]
    assert (hit["path"], hit["key"], hit["tags"]) == (None, "mine", ["sale"])
    (folder / "a.png").unlink()
    assert "the index is behind" in sketchtex(*search, "--sheet", tmp_path / "hits.png").stderr


def flip(path, at, bit=1):
    """As decay does, it leaves the date alone."""
    before, content = path.stat(), bytearray(path.read_bytes())
    content[at] ^= bit
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("part", [".sketchtex/segments/*", ".sketchtex/model/trunk.onnx", "a.png"])
def test_verify_finds_one_flipped_bit(folder, part):
    assert sketchtex("verify", folder, "--files").exit_code == 0
    flip(next(folder.glob(part)), -1)
    run = sketchtex("verify", folder, "--files", "--json")
    assert (run.exit_code, len(json.loads(run.stdout)["faults"])) == (1, 1)


def test_a_merge_does_not_give_decayed_codes_a_new_checksum(folder):
    flip(max(folder.glob(".sketchtex/segments/*"), key=lambda path: path.stat().st_size), -1)
    put(folder, {f"new/{n}.png": n for n in range(40, 70)})
    with pytest.raises(SketchtexError, match="damaged"):
        Index.build(folder)
    assert len(Index.build(folder, rebuild=True)) == 55
    assert verify(folder) == []


def test_a_flipped_bit_in_the_catalogue_gives_an_error_or_the_same_hits(folder):
    def hits():
        with Index.open(folder) as index:
            found = index.search(pixels(1), 99, kind="photo")
            return [(hit.id, hit.path, hit.key, hit.score) for hit in found]

    path, expected, errors = folder / ".sketchtex/catalogue.sqlite", hits(), 0
    content, rng = path.read_bytes(), random.Random(0)
    for at in rng.sample([at for at, byte in enumerate(content) if byte], 150):
        flip(path, at, 1 << rng.randrange(8))
        try:
            assert hits() == expected, at
        except SketchtexError:
            errors += 1
        path.write_bytes(content)
    assert errors > 10


def test_a_rebuild_saves_what_it_can_from_a_damaged_catalogue(folder, caplog):
    path = folder / ".sketchtex/catalogue.sqlite"
    flip(path, path.read_bytes().index(b"oak_albedo.png"))
    assert verify(folder)
    index = Index.build(folder, rebuild=True)
    assert (len(index), index.get("mine").tags, verify(folder)) == (25, ("sale",), [])

    flip(path, 0)
    content = path.read_bytes()
    assert len(Index.build(folder, rebuild=True)) == 24
    assert "add any others again" in caplog.text
    assert content in [kept.read_bytes() for kept in path.parent.glob("unreadable-*")]


def test_exported_rows_give_the_scores_of_a_search(index, tmp_path):
    names = json.loads(export_vectors(index, tmp_path / "v.npy").read_text())
    vectors = np.load(tmp_path / "v.npy")
    assert {row["id"]: row["path"] for row in names} == {
        n: str(p) for n, p in index.paths().items()
    }
    scores = {hit.id: hit.score for hit in index.search(names[9]["path"], 42)}
    expected = [scores[row["id"]] for row in names]
    np.testing.assert_allclose((vectors @ vectors[9]).clip(0), expected, atol=2e-3)


def test_export_and_duplicates_as_commands(folder, tmp_path):
    assert sketchtex("export", folder, "-o", tmp_path / "v.npy").exit_code == 0
    assert np.load(tmp_path / "v.npy").shape == (25, 48)
    assert json.loads((tmp_path / "v.paths.json").read_text())[-1]["key"] == "mine"
    [group] = map(json.loads, sketchtex("duplicates", folder, "--json").stdout.splitlines())
    assert [item["path"] for item in group["items"]] == [
        str(folder / n) for n in ("a.png", "copy.png")
    ]


def test_duplicates_are_resized_and_resaved_copies_and_not_lookalikes(own_library):
    original = Image.open(own_library / "bricks/0.jpg")
    original.resize((400, 400)).save(own_library / "larger.png")
    original.save(own_library / "again.webp", quality=90)
    Image.fromarray(np.roll(original, 1, axis=2)).save(own_library / "colourway.png")
    ImageChops.offset(original, 9, 5).save(own_library / "shifted.png")
    shutil.copy(own_library / "web/0.jpg", own_library / "copy.jpg")
    found = [{item.name for item in group} for group in find_duplicates(Index.build(own_library))]
    assert found == [{"0.jpg", "larger.png", "again.webp"}, {"0.jpg", "copy.jpg"}]
