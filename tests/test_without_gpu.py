"""What can be known of the GPU path on a machine that has none."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from sketchtex_rt import Model, SketchtexError, _core
from sketchtex_rt.doctor import diagnose
from sketchtex_rt.gpu.availability import has_gpu
from sketchtex_rt.gpu.batcher import Batcher
from sketchtex_rt.model import sessions
from sketchtex_rt.model.locate import locate
from sketchtex_rt.model.views import View
from sketchtex_rt.query import Features

EMULATED = Path(_core.__file__).parent / "emulated" / Path(_core.__file__).name
ROOT = Path(__file__).parents[1]
no_gpu = pytest.mark.skipif(has_gpu(), reason="this machine has a GPU")


def run_on_cuda(core, *arguments):
    command = [sys.executable, "-m", "bench.built", core, "pytest", "-qx", "-p", "no:cacheprovider"]
    asked = {"SKETCHTEX_TEST_DEVICE": "cuda", "SKETCHTEX_TEST_EXAMPLES": "few"}
    return subprocess.run(
        [*command, *arguments], cwd=ROOT, env=os.environ | asked, capture_output=True, text=True
    )


@pytest.mark.skipif(not EMULATED.exists(), reason="needs the build that `make test` makes")
def test_the_gpu_suite_passes_on_the_emulator():
    files = [f"tests/test_{name}.py" for name in ("gpu", "scan", "layer_cosines")]
    run = run_on_cuda(EMULATED, *files, "-k", "not large and not forked")
    assert run.returncode == 0, run.stdout + run.stderr


@no_gpu
def test_the_gpu_suite_fails_rather_than_skips():
    run = run_on_cuda(_core.__file__, "tests/test_scan.py", "-k", "ties")
    assert run.returncode == 1
    assert "CUDA" in run.stdout


@no_gpu
def test_cuda_never_falls_back_and_auto_says_where_it_ran(index):
    with pytest.raises(SketchtexError, match=r"driver|nvcc|no GPU"):
        Model(device="cuda")
    assert (index.model.device, index.searcher.device) == ("cpu", "cpu")


@no_gpu
def test_a_provider_that_fails_to_load_is_not_replaced_by_the_cpu():
    with pytest.raises(SketchtexError, match="`cuda` extra"):
        sessions.open_cuda_session(locate("default") / "simnet.onnx", 1, None)


def test_doctor_spots_two_runtime_wheels(monkeypatch, tmp_path):
    assert "overwrite" not in diagnose()["onnxruntime_wheel"]
    for name in ("onnxruntime", "onnxruntime_gpu"):
        (record := tmp_path / f"{name}-1.0.dist-info").mkdir()
        (record / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
        (record / "top_level.txt").write_text("onnxruntime\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "overwrite each other" in diagnose()["onnxruntime_wheel"]


def test_features_are_a_query(index):
    view = View(np.random.default_rng(0).integers(0, 256, (154, 154, 3), np.uint8), False)
    maps = index.model.feature_maps(view)
    assert index.search(Features(maps, is_sketch=False)) == index.search(view.pixels, kind="photo")
    with pytest.raises(SketchtexError, match="model's layers"):
        index.search(Features(maps[::-1]))


def test_calls_that_wait_together_make_one_batch():
    batches, go = [], threading.Event()

    def work(items):
        batches.append(items)
        go.wait()
        return [1 / item for item in items]

    batched = Batcher(work)
    with ThreadPoolExecutor(5) as pool:
        futures = [pool.submit(batched, item) for item in (1, 2, 4, 8, 16)]
        while not batches or len(batches[0]) + len(batched._waiting) < 5:
            time.sleep(0.001)
        go.set()
    assert [future.result() for future in futures] == [1, 0.5, 0.25, 0.125, 0.0625]
    assert len(batches) <= 2
    with pytest.raises(ZeroDivisionError):
        batched(0)
