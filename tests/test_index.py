import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from PIL import Image

from sketchtex_rt import Index, SketchtexError
from sketchtex_rt.index import update
from sketchtex_rt.model.locate import locate
from tiny import TINY_MODEL


def done(folder, **options):
    with Index.build(folder, **options) as index:
        return index.last_update.images, index.last_update.encoded, index.last_update.removed


def ranking(place, query):
    with Index.open(place) as index:
        return [
            (hit.path.relative_to(index.folder), round(hit.score, 5))
            for hit in index.search(query, k=99)
        ]


def test_only_changes_are_encoded_and_the_result_equals_a_fresh_build(
    own_library, zigzag, tmp_path
):
    reader = Index.open(own_library)
    before = {path: item_id for item_id, path in reader.paths().items()}
    assert done(own_library) == (42, 0, 0)
    (own_library / "dots/0.jpg").unlink()
    Image.open(own_library / "web/0.jpg").rotate(90).save(own_library / "web/0.jpg")
    Image.open(own_library / "web/1.jpg").rotate(90).save(own_library / "web/new.PNG")
    (own_library / "cracks/0.jpg").rename(own_library / "renamed.jpg")
    os.utime(own_library / "checks/0.jpg", (1, 1))

    assert done(own_library) == (42, 2, 1)
    after = {path: item_id for item_id, path in reader.paths().items()}
    assert after[own_library / "web/0.jpg"] == before[own_library / "web/0.jpg"]
    assert after[own_library / "renamed.jpg"] == before[own_library / "cracks/0.jpg"]
    assert reader.search(own_library / "web/new.PNG")[0].path.name == "new.PNG"
    done(own_library, index=tmp_path / "fresh")
    assert ranking(own_library, zigzag) == ranking(tmp_path / "fresh", zigzag)


def test_a_file_replaced_by_two_copies_gives_two_images(own_library):
    shutil.copy(own_library / "web/0.jpg", own_library / "a.jpg")
    (own_library / "web/0.jpg").rename(own_library / "b.jpg")
    assert done(own_library) == (43, 0, 0)


def test_a_copied_folder_points_at_its_own_files(own_library, zigzag):
    assert Index.open(own_library).search(zigzag)[0].path.is_relative_to(own_library)


def test_unreadable_files_are_skipped_by_name_and_clutter_in_silence(own_library):
    whole = (own_library / "web/0.jpg").read_bytes()
    (own_library / "@eaDir").mkdir()
    for name, content in {
        "half.jpg": whole[:3000],
        "empty.png": b"",
        "text.jpg": b"hi",
        "._a.jpg": b"x",
        "@eaDir/a.jpg": whole,
        "notes.txt": b"x",
        "vast.ppm": b"P5 20000 20000 255 ",
    }.items():
        (own_library / name).write_bytes(content)
    with pytest.warns(Image.DecompressionBombWarning):
        index = Index.build(own_library)
    result, paths = index.last_update, list(index.paths().values())
    pictures = [Image.open(path) for path in paths[::6]]
    assert [hits[0].path for hits in index.search_batch(pictures, 1, kind="photo")] == paths[::6]
    assert result.images == 42
    reasons = {path.name: reason for path, reason in result.skipped}
    assert set(reasons) == {"half.jpg", "empty.png", "text.jpg", "vast.ppm"}
    assert "20000 x 20000 is over the limit" in reasons["vast.ppm"]
    assert "truncated" in reasons["half.jpg"]


def test_links_end_and_give_each_image_once(own_library, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    Image.new("RGB", (1, 1)).save(tmp_path / "elsewhere/tiny.png")
    Image.new("RGB", (1, 1)).save(tmp_path / "outside.png")
    for name, target in {
        "a.jpg": "web/0.jpg",
        "again": "web",
        "up": "..",
        "more": "../elsewhere",
        "gone.jpg": "nothing",
    }.items():
        (own_library / name).symlink_to(target)
    assert done(own_library) == (43, 1, 0)


@pytest.mark.parametrize(
    "name", ["布地.jpg", "two\nlines.jpg", os.fsdecode(b"caf\xe9.jpg"), "a?b#c%20.jpg"]
)
def test_any_name_is_indexed_and_opens(library, tmp_path, name):
    folder = tmp_path / name.removesuffix(".jpg")
    folder.mkdir()
    shutil.copy(library / "web/0.jpg", folder / name)
    assert Index.build(folder).search(library / "web/1.jpg")[0].path == folder / name


def test_an_emptied_folder_keeps_its_index(own_library, tmp_path):
    done(own_library, index=tmp_path / "index")
    shutil.rmtree(own_library)
    own_library.mkdir()
    with pytest.raises(SketchtexError, match="mounted"):
        done(own_library, index=tmp_path / "index", rebuild=True)
    assert len(Index.open(tmp_path / "index")) == 42


def test_other_peoples_files_and_other_folders_indexes_are_left_alone(own_library, library):
    with pytest.raises(SketchtexError, match="holds other files"):
        done(library, index=own_library / "web")
    with pytest.raises(SketchtexError, match="belongs to"):
        done(library, index=own_library / ".sketchtex")


def test_another_model_is_refused_until_a_rebuild(own_library, tmp_path):
    other = shutil.copytree(locate("default"), tmp_path / "other")
    assert done(own_library, model=other) == (42, 0, 0)
    manifest = json.loads((other / "manifest.json").read_text())
    manifest["preparation"]["pen"] += 0.5
    (other / "manifest.json").write_text(json.dumps(manifest))
    for attempt in (Index.build, Index.open):
        with pytest.raises(SketchtexError, match="--rebuild"):
            attempt(own_library, model=other)
    assert done(own_library, model=other, rebuild=True) == (42, 42, 0)
    shutil.rmtree(other)
    assert done(own_library) == (42, 0, 0)
    assert (
        Index.build(own_library, rebuild=True).model.manifest.preparation.pen
        == manifest["preparation"]["pen"]
    )


def test_a_moved_folder_keeps_its_index_and_another_folder_cannot_take_it(own_library, tmp_path):
    folder, index = own_library / "web", tmp_path / "index"
    done(folder, index=index)
    folder.rename(tmp_path / "moved")
    with pytest.raises(SketchtexError, match="belongs to"):
        done(own_library / "dots", index=index)
    assert done(tmp_path / "moved", index=index) == (6, 0, 0)


@pytest.mark.parametrize("part", ["segments/*.seg", "model/head.onnx", "catalogue.sqlite"])
@pytest.mark.parametrize("harm", ["cut", "altered"])
def test_damage_is_a_clear_error(own_library, part, harm):
    path = next((own_library / ".sketchtex").glob(part))
    content = bytearray(path.read_bytes())
    content[0 if path.suffix == ".sqlite" else len(content) // 2] ^= 0x55
    path.write_bytes(content if harm == "altered" else path.read_bytes()[:5000])
    with pytest.raises(SketchtexError, match=r"damaged.*--rebuild"):
        Index.open(own_library)
    assert done(own_library, rebuild=True) == (42, 42, 0)


def test_a_reader_follows_a_rebuild_unless_its_codes_change(own_library, zigzag):
    reader = Index.open(own_library)
    done(own_library, rebuild=True)
    assert len(reader.search(zigzag, k=99)) == 42
    Index.create(own_library, scales=2, rebuild=True)
    with pytest.raises(SketchtexError, match="open it again"):
        reader.search(zigzag)


def test_a_newer_index_is_refused_with_both_versions(own_library):
    with closing(sqlite3.connect(own_library / ".sketchtex/catalogue.sqlite")) as sql:
        sql.execute("PRAGMA user_version = 7")
    with pytest.raises(SketchtexError, match="format 7, and this release reads 1 to 2"):
        Index.open(own_library)


def test_a_killed_build_keeps_its_commits_and_resumes(library, zigzag, tmp_path):
    code = f"""
import os
from sketchtex_rt import Index
from sketchtex_rt.index import update
update._COMMIT_SECONDS = 0
Index.build({str(library)!r}, {str(tmp_path)!r}, progress=lambda n, _: n == 10 and os._exit(9))
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    partial = Index.open(tmp_path)
    assert (len(partial), partial.settings.complete) == (10, False)
    assert done(library, index=tmp_path) == (42, 32, 0)
    assert ranking(tmp_path, zigzag) == ranking(library, zigzag)


def test_many_small_commits_and_edits_leave_few_segments(own_library, monkeypatch):
    def segment_bytes():
        return [path.stat().st_size for path in own_library.glob(".sketchtex/segments/*")]

    monkeypatch.setattr(update, "_COMMIT_SECONDS", 0)
    done(own_library, rebuild=True)
    [fresh] = segment_bytes()
    for path in sorted(own_library.glob("*/*.jpg"))[:20]:
        path.write_bytes(path.read_bytes() + b"\0")
        assert done(own_library) == (42, 1, 0)
    assert len(segment_bytes()) <= 4
    assert sum(segment_bytes()) < 1.5 * fresh


def test_every_sample_file_is_indexed_and_exif_variants_find_each_other_first(data, tmp_path):
    index = Index.build(data / "formats", tmp_path)
    assert (len(index), index.last_update.skipped) == (241, [])
    for photo in ("Landscape", "Portrait"):
        variants = set(data.resolve().glob(f"formats/exif*/{photo}_*"))
        for hits in index.search_batch(sorted(variants), len(variants)):
            assert {hit.path for hit in hits} == variants


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_tiny_long_and_huge_images_are_indexed_in_bounded_memory(tmp_path):
    for size in ((1, 1), (8, 8), (2000, 200), (1, 9000)):
        Image.new("RGB", size, "teal").save(tmp_path / f"{size}.png")
    # In memory a quarter of a gigabyte each, and four times that if made RGB all at once.
    Image.new("P", (16384, 16384)).save(tmp_path / "huge.png", bits=1)
    shutil.copy(tmp_path / "huge.png", tmp_path / "huge too.png")
    code = f"""
from sketchtex_rt import Index
assert len(Index.build({str(tmp_path)!r}, model={str(TINY_MODEL)!r})) == 6
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    assert int(subprocess.check_output([sys.executable, "-c", code])) < 500_000
