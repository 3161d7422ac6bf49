import json
import os
import shutil
import subprocess
import sys
from functools import partial

import pytest
from PIL import Image

from sketchtex_rt import _core
from sketchtex_rt.gpu.availability import has_gpu
from tiny import TINY_MODEL, put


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
    assert "Searched as a sketch; encoded on" in run.stderr
    assert "pass --as photo" in run.stderr


def test_any_name_opens_through_a_pipe(tmp_path):
    names = ["布地.png", "two\nlines.png", os.fsdecode(b"caf\xe9.png")]
    put(tmp_path, {name: seed for seed, name in enumerate(names)})
    search = ["search", names[0], "--in", ".", "--model", TINY_MODEL]
    command = [sys.executable, "-m", "sketchtex_rt", *search]
    table = subprocess.run(command, cwd=tmp_path, capture_output=True).stdout
    assert all(b"  " + os.fsencode(name) + b"\n" in table for name in names)
    hits = json.loads(sketchtex(*search, "--json", cwd=tmp_path).stdout)["hits"]
    assert {hit["path"] for hit in hits} == set(names)


def test_watch_prints_each_update_and_stops_cleanly(tmp_path):
    put(tmp_path, {"a.png": 1})
    command = ["index", tmp_path, "--model", TINY_MODEL, "--watch", "--json"]
    with subprocess.Popen(
        [sys.executable, "-m", "sketchtex_rt", *command], stdout=subprocess.PIPE
    ) as run:
        try:
            assert json.loads(run.stdout.readline())["images"] == 1
            put(tmp_path, {"b.png": 2})
            assert json.loads(run.stdout.readline())["images"] == 2
        finally:
            run.terminate()
    assert run.returncode == 0


def test_one_allowed_cpu_means_one_thread(tmp_path):
    put(tmp_path, {"a.png": 1})
    one_cpu = [
        "taskset",
        "-c",
        str(min(os.sched_getaffinity(0))),
        sys.executable,
        "-m",
        "sketchtex_rt",
    ]
    options = {"capture_output": True, "env": os.environ | {"SKETCHTEX_THREADS": ""}, "check": True}
    assert (
        json.loads(subprocess.run([*one_cpu, "doctor", "--json"], **options).stdout)["threads"] == 1
    )
    indexed = subprocess.run([*one_cpu, "index", tmp_path, "--model", TINY_MODEL], **options)
    assert indexed.stderr == b"Indexing: 1 of 1\n"


def with_mounts(script, *arguments):
    """Runs sketchtex after `script`, whose mounts only that process sees."""
    private = ["unshare", "-rm", "sh", "-c", f'{script} && "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("needs user namespaces, to mount folders")
    command = [*private, sys.executable, "-m", "sketchtex_rt", *arguments]
    environment = os.environ | {"SKETCHTEX_THREADS": ""}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_a_containers_quota_sets_the_threads():
    quota = (
        "mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir cpu && "
        "echo 50000 100000 | tee cpu.max > cpu/cpu.max && cd /"
    )
    assert json.loads(with_mounts(quota, "doctor", "--json").stdout)["threads"] == 1


def test_a_read_only_folder_points_to_another_place_and_a_read_only_index_opens(tmp_path):
    folder = put(tmp_path / "folder", {"a.png": 1})
    shutil.copytree(TINY_MODEL.parent, folder / "old")
    run = partial(with_mounts, f"mount -o bind,ro {folder} {folder}")
    assert "elsewhere with --index" in run("index", folder).stderr
    assert run("index", folder, "--index", tmp_path / "kept", "--model", TINY_MODEL).returncode == 0
    found = run("search", folder / "a.png", "--in", folder / "old", "--as", "photo", "-k", "99")
    assert found.stdout.count("\n") == 1 + 39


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
    assert facts["cuda_built"] is _core.CUDA_BUILT


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("index missing", "does not exist"),
        ("index empty", "holds no images"),
        ("index {library} --model large", "--rebuild"),
        ("index {library} --index new --model nonsense", "no model 'nonsense'"),
        ("index {library} --index text.png/new", "--index"),
        pytest.param(
            "index {library} --device cuda",
            "CUDA",
            marks=pytest.mark.skipif(has_gpu(), reason="there is a GPU"),
        ),
        ("index", "Name a folder"),
        ("index --index empty", "has no index"),
        ("info empty", "has no index"),
        ("export {library} -o vectors.csv", ".npy"),
        ("duplicates {library} --min-score 95", "from 0 to 1"),
        ("search {zigzag} --in {library} -k 100001", "100,000"),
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
