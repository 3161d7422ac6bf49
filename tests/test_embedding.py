"""The installed libraries, through the examples built as projects of their own; and bundles."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from sketchtex_rt import Index, SketchtexError
from sketchtex_rt.model.bundle import write_bundle
from sketchtex_rt.model.locate import locate
from sketchtex_rt.synthetic import render
from sketchtex_rt.synthetic.motifs import MOTIFS

ROOT = Path(__file__).parents[1]
BUILT = ROOT / "build/library"
CMAKE = shutil.which("cmake", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def run(*command, **environment):
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def sketchtex(*arguments, **environment):
    return run(sys.executable, "-m", "sketchtex_rt", *arguments, **environment)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    if not (BUILT / "libsketchtex.so").exists():
        pytest.skip("needs ONNX Runtime's C++ package and `make library`")
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run([CMAKE, "--install", BUILT, "--prefix", folder], check=True)
    return folder


@pytest.fixture(scope="module", params=["cpp", "c"])
def example(request, prefix, tmp_path_factory):
    build, source = tmp_path_factory.mktemp(request.param), ROOT / "examples" / request.param
    language = "C" if request.param == "c" else "CXX"
    flags = [f"-DCMAKE_{language}_FLAGS=-Wall -Wextra -Wpedantic -Werror"]
    subprocess.run(
        [CMAKE, "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}", *flags], check=True
    )
    subprocess.run([CMAKE, "--build", build], check=True)
    return build / "search"


@pytest.fixture(scope="module")
def bundle(library, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    assert sketchtex("bundle", "--in", library, "-o", folder).returncode == 0
    return folder


def pictures():
    rng = np.random.default_rng(5)
    circle = Image.new("RGB", (300, 200), "white")
    circle.paste("black", (100, 50, 200, 150))
    circle.paste("white", (103, 53, 197, 147))
    sketches = [render.sketch(MOTIFS[name](rng).marks, rng) for name in ("web", "checks", "zigzag")]
    return [*sketches, circle, render.texture(MOTIFS["dots"](rng), rng).resize((900, 700))]


def assert_same_hits(example, place, model, picture, tmp_path):
    picture.convert("RGB").save(query := tmp_path / "query.ppm")
    done = run(example, place, model, query)
    assert (done.returncode, done.stderr) == (0, "")
    ids, scores, names = zip(
        *(line.split(" ", 2) for line in done.stdout.splitlines()), strict=True
    )
    with Index.open(place) as index:
        hits = index.search(np.asarray(picture.convert("RGB")))
    assert dict(zip(map(int, ids), names, strict=True)) == {
        h.id: h.key or str(h.path) for h in hits
    }
    expected = {hit.id: hit.score for hit in hits}
    assert dict(zip(map(int, ids), map(float, scores), strict=True)) == pytest.approx(
        expected, abs=1e-3
    )
    return hits


def test_the_examples_give_pythons_top_20(example, library, bundle, tmp_path):
    for picture in pictures():
        assert len(assert_same_hits(example, library, bundle, picture, tmp_path)) == 20


def test_they_see_added_items_and_groups(example, own_library, bundle, tmp_path):
    picture = pictures()[-1]
    for name in ("dots_2k_albedo.jpg", "dots_2k_normal.jpg", "copy.jpg"):
        shutil.copy(own_library / "dots/0.jpg", own_library / name)
    with Index.build(own_library) as index:
        index.add("sku 7", picture)
    hits = assert_same_hits(example, own_library, bundle, picture, tmp_path)
    assert hits[0].key == "sku 7"
    assert max(hit.group_size for hit in hits) == 4


def test_they_run_a_model_that_sees_pseudo_sketches(example, library, tmp_path):
    Index.build(library, tmp_path / "index", model="pseudo-sketch").close()
    for picture in pictures()[-2:]:
        assert_same_hits(example, tmp_path / "index", locate("pseudo-sketch"), picture, tmp_path)


def test_a_model_with_no_weights_is_refused_with_the_remedy(example, library, tmp_path):
    pictures()[0].convert("RGB").save(query := tmp_path / "query.ppm")
    done = run(example, library, locate("default"), query)
    assert (done.returncode, done.stdout) == (1, "")
    assert "sketchtex bundle" in done.stderr


def test_the_c_library_exports_only_its_own_symbols(prefix):
    listing = run("nm", "-D", "--defined-only", next(prefix.glob("lib*/libsketchtex.so"))).stdout
    names = [line.split()[-1] for line in listing.splitlines()]
    assert "sketchtex_open" in names
    assert [name for name in names if not name.startswith("sketchtex_")] == []


def test_the_core_links_without_onnx_runtime(prefix, tmp_path):
    (tmp_path / "main.cpp").write_text(
        "#include <sketchtex/index_reader.h>\n"
        "int main(int, char** v) { return sketchtex::IndexReader(v[1]).size() < 10; }"
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.24)\nproject(p CXX)\n"
        "find_package(sketchtex REQUIRED COMPONENTS core)\n"
        "add_executable(p main.cpp)\ntarget_link_libraries(p sketchtex::core)"
    )
    subprocess.run(
        [CMAKE, "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}"], check=True
    )
    subprocess.run([CMAKE, "--build", tmp_path], check=True)
    assert run(tmp_path / "p", ROOT / "tests/stored/format-1").returncode == 0
    assert "onnxruntime" not in run("ldd", tmp_path / "p").stdout


def test_a_bundle_needs_no_network_and_no_cache(library, bundle, zigzag, tmp_path):
    def bare(name):
        return {
            "SKETCHTEX_CACHE": str(tmp_path / name),
            "SKETCHTEX_WEIGHTS": str(tmp_path / "none"),
        }

    search = ("search", zigzag, "--json", "--in")
    assert sketchtex(*search, library, **bare("a")).returncode == 1
    assert (
        sketchtex(*search, library, "--model", bundle, **bare("a")).stdout
        == sketchtex(*search, library).stdout
    )
    made = sketchtex(
        "index", library / "web", "--index", tmp_path / "new", "--model", bundle, **bare("b")
    )
    assert made.returncode == 0, made.stderr
    assert sketchtex(*search, tmp_path / "new", **bare("b")).returncode == 0


def test_a_bundle_never_overwrites(tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    with pytest.raises(SketchtexError, match="in the way"):
        write_bundle(locate("default"), tmp_path)


def test_the_python_example_serves(library, zigzag, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_INDEX", str(tmp_path / "shop"))
    client = TestClient(runpy.run_path(ROOT / "examples/python/shop.py")["app"])
    for name in ("dots", "zigzag"):
        photo = {"photo": (library / name / "0.jpg").read_bytes()}
        assert client.put(f"/products/{name}?department=rugs", files=photo).status_code == 204
    found = client.post("/search?department=rugs", files={"sketch": zigzag.read_bytes()}).json()
    assert [hit["sku"] for hit in found] == ["zigzag", "dots"]
    assert client.post("/search", files={"sketch": b"no picture"}).status_code == 422


def test_a_cut_bundle_does_not_reach_the_cache(library, bundle, tmp_path, monkeypatch):
    cut = shutil.copytree(bundle, tmp_path / "cut")
    os.truncate(cut / "bound/trunk.onnx", 1000)
    monkeypatch.setenv("SKETCHTEX_CACHE", str(tmp_path / "cache"))
    with pytest.raises(SketchtexError, match="copy the bundle again"):
        Index.open(library, model=cut)
    assert not list(tmp_path.glob("cache/bound/*"))
