import json
import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image


def sketchtex(*arguments, cwd=None, **environment):
    command = [sys.executable, "-m", "sketchtex_rt", *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )


def test_index_then_search_as_json_with_paths_that_open(library, sketches, tmp_path):
    shutil.copytree(library, tmp_path / "textures", ignore=shutil.ignore_patterns(".*"))
    (tmp_path / "textures/bad.jpg").write_text("not a picture")
    indexed = sketchtex("index", "textures", "--index", "kept", "--json", cwd=tmp_path)
    skipped = [{"path": "textures/bad.jpg", "reason": "it is not an image in a known format"}]
    assert json.loads(indexed.stdout) == {
        "images": 42,
        "encoded": 42,
        "removed": 0,
        "skipped": skipped,
    }
    assert (indexed.returncode, "bad.jpg" in indexed.stderr) == (0, True)

    queries = [sketches / "web/0.png", sketches / "zigzag/0.png"]
    (tmp_path / "away").mkdir()
    found = sketchtex(
        "search",
        *queries,
        "--in",
        "../kept",
        "-k",
        3,
        "--json",
        "--sheet",
        "hits.png",
        cwd=tmp_path / "away",
    )
    for query, line in zip(queries, found.stdout.splitlines(), strict=True):
        result = json.loads(line)
        assert (result["query"], len(result["hits"])) == (str(query), 3)
        assert {"id", "path", "score", "layers"} <= set(result["hits"][0])
        assert (tmp_path / "away" / result["hits"][0]["path"]).parent.samefile(
            tmp_path / "textures" / query.parent.name
        )
    assert Image.open(tmp_path / "away/hits.png").size == (700, 390)


def test_search_builds_a_missing_index_and_prints_a_table(library, zigzag, tmp_path):
    shutil.copytree(library / "zigzag", tmp_path / "textures")
    run = sketchtex(
        "search",
        zigzag,
        "--in",
        "textures",
        "-k",
        2,
        "--like",
        f"{library}/web/0.jpg:0.2",
        "--explain",
        "why.png",
        cwd=tmp_path,
    )
    header, first, _ = run.stdout.splitlines()
    assert header.split() == ["rank", "score", "path"]
    assert (tmp_path / first.split()[2]).is_file()
    assert (tmp_path / "why.png").is_file()


def test_evaluate_leaves_out_and_counts_sketches_with_no_answer(library, sketches, tmp_path):
    (tmp_path / "map.json").write_text('{"checks": ["tartan"]}', encoding="utf-8-sig")
    result = json.loads(
        sketchtex(
            "evaluate",
            sketches,
            "--in",
            library,
            "--relevant",
            tmp_path / "map.json",
            "-k",
            4,
            "-k",
            42,
            "--json",
        ).stdout
    )
    assert result["unanswered"] == {"checks": 1}
    assert result["overall"]["precision"] == {"4": 1, "42": pytest.approx(6 / 42)}


def test_doctor():
    facts = json.loads(
        sketchtex("doctor", "--json", SKETCHTEX_THREADS="3", SKETCHTEX_ISA="portable").stdout
    )
    assert (facts["threads"], facts["instruction_set"], facts["device"]) == (3, "portable", "cpu")
    assert facts["cuda_built"] is False


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("index missing", "does not exist"),
        ("index empty", "holds no images"),
        ("index {library} --model large", "--rebuild"),
        ("index {library} --index new --model nonsense", "no model 'nonsense'"),
        ("index {library} --index text.png/new", "--index"),
        ("index {library} --device cuda", "CUDA"),
        ("search missing.png --in {library}", "missing.png"),
        ("search text.png --in {library}", "not an image"),
        ("search blank.png --in {library}", "blank"),
        ("search {zigzag} --in missing", "does not exist"),
        ("search {zigzag}", "--in"),
        ("search {zigzag} --in {library} --sheet {zigzag}", "another name"),
        ("search {zigzag} --in {library} -k 1 --sheet {library}/web/0.jpg", "another name"),
        ("search {zigzag} --in {library} --like {zigzag}:-1", "no weight"),
        ("search {zigzag} --in {library} --unlike {zigzag}:1", "cancel out"),
        ("search {zigzag} --in {library} --sheet no/hits.png", "no folder"),
        ("evaluate {library} --in {library} --relevant text.png", "JSON"),
        ("demo -o .", "holds other files"),
    ],
)
def test_a_mistake_gets_one_sentence(library, zigzag, tmp_path, arguments, cause):
    (tmp_path / "empty").mkdir()
    (tmp_path / "text.png").write_text("words")
    Image.new("RGB", (64, 64), "white").save(tmp_path / "blank.png")
    run = sketchtex(*arguments.format(library=library, zigzag=zigzag).split(), cwd=tmp_path)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (1, "", 1)
    assert cause in run.stderr


def test_no_network_on_first_use_and_a_local_copy_instead(library, tmp_path):
    from sketchtex_rt import Model
    from sketchtex_rt.model.weights import fetch

    offline = {
        "SKETCHTEX_CACHE": str(tmp_path / "cache"),
        "HF_HOME": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": "1",
    }
    arguments = ("index", library / "web", "--index", tmp_path / "index")
    run = sketchtex(*arguments, **offline)
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert "connect to the network" in run.stderr
    assert (
        "is not model.safetensors"
        in sketchtex(*arguments, **offline, SKETCHTEX_WEIGHTS=__file__).stderr
    )
    assert (
        sketchtex(
            *arguments, **offline, SKETCHTEX_WEIGHTS=str(fetch(Model().manifest.weights))
        ).returncode
        == 0
    )
    assert sketchtex(*arguments, "--rebuild", **offline).returncode == 0
