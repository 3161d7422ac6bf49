"""The GPU path through Python. `make test-gpu` runs it on a GPU, and test_without_gpu.py on the
emulator, whose memory ONNX Runtime's CPU provider can be bound to."""

import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from devices import DEVICE
from sketchtex_export import reference
from sketchtex_export.seeded import seeded_model
from sketchtex_rt import Index, Like, Model, SketchtexError, _core, layer_cosines
from sketchtex_rt.doctor import diagnose
from sketchtex_rt.gpu import availability, graphs
from sketchtex_rt.gpu.arrays import DeviceArray, on_gpu
from sketchtex_rt.model import sessions
from sketchtex_rt.model.views import View
from sketchtex_rt.query import Features, Strokes
from sketchtex_rt.synthetic import render
from sketchtex_rt.synthetic.motifs import MOTIFS
from test_scan import gallery_of, random_codes

pytestmark = pytest.mark.skipif(DEVICE != "cuda", reason="needs a GPU; see `make test-gpu`")
ZIGZAG = Strokes([[[10 * n, 20 * (n % 2)] for n in range(9)]])


def emulated():
    return "emulator" in _core.cuda_device()[0]


class Foreign:
    """Another library's array: all that we may use of it is DLPack."""

    def __init__(self, values):
        self.array = on_gpu(values) if emulated() else torch.from_numpy(values).cuda()
        self.streams = []

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream):
        self.streams.append(stream)
        return self.array.__dlpack__(stream=stream)


@pytest.fixture
def provider(monkeypatch):
    if emulated():
        monkeypatch.setattr(sessions, "_cuda_provider", lambda *_: "CPUExecutionProvider")
    elif sessions.CUDA not in sessions.onnxruntime.get_available_providers():
        pytest.skip("needs ONNX Runtime's CUDA provider")


@pytest.fixture
def no_provider(monkeypatch):
    monkeypatch.setattr(sessions.onnxruntime, "get_available_providers", list)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return seeded_model("default", tmp_path_factory.mktemp("seeded"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, model):
    made, rng = tmp_path_factory.mktemp("gallery"), np.random.default_rng(0)
    for name in ("bricks", "checks", "cracks", "dots", "web", "zigzag"):
        render.texture(MOTIFS[name](rng), rng).save(made / f"{name}.png")
    Index.build(made, model=model, device="cpu").close()
    return made


def scores(hits):
    return {hit.name: hit.score for hit in hits}


@pytest.mark.parametrize("kind", [np.float32, np.float16])
def test_cosines_read_another_librarys_arrays_on_our_stream(kind):
    rng = np.random.default_rng(0)
    a, b = ([rng.standard_normal((n, 20, 6, 7)).astype(kind)] for n in (3, 5))
    gallery = Foreign(b[0])
    cosines = layer_cosines(a, [gallery])
    assert isinstance(cosines, DeviceArray)
    assert gallery.streams == [_core.cuda_stream()]
    expected = reference.layer_cosines(*([torch.tensor(x[0]).float()] for x in (a, b)))
    np.testing.assert_allclose(cosines, expected, atol=1e-5)


def test_a_borrowed_array_is_not_copied_and_outlives_its_owner():
    values = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    foreign = Foreign(values)
    address = foreign.array.address if emulated() else foreign.array.data_ptr()
    borrowed = on_gpu(foreign)
    del foreign
    on_gpu(np.zeros_like(values))
    assert borrowed.address == address
    np.testing.assert_array_equal(borrowed[1][1:], values[1, 1:])


def test_the_callers_stream_is_respected_both_ways():
    if emulated():
        pytest.skip("needs real streams")
    maps = torch.zeros(64, 256, 13, 13, device="cuda")
    availability.require_kernels()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        maps += 1
        borrowed = on_gpu(maps)  # Giving it back would wait for our stream.
        assert torch.from_dlpack(layer_cosines([borrowed], [borrowed])).min().item() > 0.9999


def test_arrays_that_cannot_be_read_in_place_are_refused():
    floats = np.ones((2, 8), np.float32)
    with pytest.raises(SketchtexError, match="float32, not float64"):
        layer_cosines([Foreign(floats.astype(float))], [floats])
    with pytest.raises(SketchtexError, match="on both sides"):
        layer_cosines([Foreign(floats.astype(np.float16))], [Foreign(floats)])
    with pytest.raises(SketchtexError, match="contiguous"):
        _core.from_dlpack(floats.T.__dlpack__())
    with pytest.raises(SketchtexError, match="first GPU"):
        _core.from_dlpack(floats.__dlpack__())


def test_running_out_of_memory_is_a_clear_error():
    with pytest.raises(SketchtexError, match="out of memory"):
        DeviceArray.empty((_core.cuda_device()[1],))


def test_an_update_uploads_only_its_new_segment(tmp_path):
    layout, rng, parts = _core.Layout([(16384, 1)], False), np.random.default_rng(0), []
    for number, rows in enumerate((1024, 1)):
        codes = random_codes(rng, [(16384, 1)], False, rows)
        ids = range(5000 * number, 5000 * number + rows)
        _core.write_segment(tmp_path / f"{number}", layout, *codes, ids, [[0] * 4] * rows)
        parts.append((_core.Segment(tmp_path / f"{number}", layout), []))

    def uploaded_by(scanner):
        before = _core.cuda_device()[2]
        scanner.dots(*(part[:0] for part in codes))  # With no queries, it only loads the gallery.
        return before - _core.cuda_device()[2]

    old = _core.Scanner(_core.Gallery(layout, parts[:1]), "cuda")
    assert uploaded_by(old) >= 24 << 20
    new = _core.Scanner(_core.Gallery(layout, parts), "cuda")
    del old
    assert uploaded_by(new) <= 8 << 20


def test_auto_leaves_a_gallery_that_does_not_fit_on_the_cpu(monkeypatch, caplog):
    codes = random_codes(np.random.default_rng(0), [(64, 1)], False, 20)
    gallery = gallery_of(_core.Layout([(64, 1)], False), *codes)
    monkeypatch.setattr(availability, "SMALLEST_GPU_GALLERY", 0)
    assert availability.gpu_scanner(gallery, 64, "auto") is not None
    monkeypatch.setenv("SKETCHTEX_CUDA_GALLERY_MB", "0")
    assert availability.gpu_scanner(gallery, 64, "auto") is None
    assert "does not fit" in caplog.text
    assert availability.gpu_scanner(gallery, 64, "cuda").search(*codes, [1], k=1)[3][0].id == 3


def test_the_kernels_work_without_the_cuda_provider(folder, no_provider, monkeypatch, caplog):
    monkeypatch.setattr(availability, "SMALLEST_GPU_GALLERY", 0)
    with caplog.at_level(logging.WARNING), Index.open(folder) as index:
        assert (index.model.device, index.searcher.device) == ("cpu", "cuda")
        assert "no CUDA provider" in caplog.text
        assert index.search(ZIGZAG) == Index.open(folder, device="cpu").search(ZIGZAG)
    with pytest.raises(SketchtexError, match="no CUDA provider"):
        Index.open(folder, device="cuda")
    assert diagnose()["cuda_kernels"].startswith("ok")
    assert diagnose()["device"] == "cpu"


def test_features_on_the_gpu_find_what_they_find_on_the_host(folder, no_provider, monkeypatch):
    monkeypatch.setattr(availability, "SMALLEST_GPU_GALLERY", 0)
    index = Index.open(folder)
    pixels = np.random.default_rng(0).integers(0, 256, (154, 154, 3), np.uint8)
    maps = index.model.feature_maps(View(pixels, False))
    for is_sketch in (False, True):
        there = index.search(Features([Foreign(layer) for layer in maps], is_sketch), colour="red")
        here = index.search(Features(maps, is_sketch), colour="red")
        assert scores(there) == pytest.approx(scores(here), abs=1e-3)
    assert index.search(Foreign(pixels), kind="photo") == index.search(pixels, kind="photo")
    with pytest.raises(SketchtexError, match="NaN"):
        index.search(Features([Foreign(layer * np.nan) for layer in maps]))


def test_an_index_serves_queries_from_the_other_device(folder, model, provider, tmp_path):
    built = Index.build(folder, tmp_path, model=model, device="cuda")
    assert (built.model.device, built.searcher.device) == ("cuda", "cuda")
    assert built.model.gpu().precision == "float16"
    on_cpu = Index.open(folder, device="cpu")
    queries = [ZIGZAG, [ZIGZAG, Like(folder / "dots.png", -0.5)]]
    for index in (built, Index.open(tmp_path, device="cpu")):
        for ours, expected in zip(
            index.search_batch(queries), on_cpu.search_batch(queries), strict=True
        ):
            assert scores(ours) == pytest.approx(scores(expected), abs=0.03)


def test_a_vector_does_not_depend_on_its_batch(model, provider):
    rng, encoder = np.random.default_rng(0), Model(model, "cuda")
    views = [
        View(np.asarray(render.texture(MOTIFS["dots"](rng), rng).resize((154, 154))), n == 1)
        for n in range(3)
    ]
    alone = [encoder.vector(view) for view in views]
    assert np.abs(alone[0] - alone[2]).max() > 0.02
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_allclose(list(pool.map(encoder.vector, views)), alone, atol=3e-3)
    np.testing.assert_allclose(encoder.vectors(views), alone, atol=3e-3)


def test_a_batch_size_that_fails_gives_way_to_a_smaller_one(model, provider, monkeypatch):
    encoder = Model(model, "cuda")
    views = [View(np.full((154, 154, 3), level, np.uint8), False) for level in (0, 99, 200)]

    def no_room(*_):
        raise SketchtexError("The GPU is out of memory.")

    monkeypatch.setattr(sessions, "open_cuda_session", no_room)
    np.testing.assert_allclose(encoder.vectors(views), list(map(encoder.vector, views)), atol=3e-3)


def test_an_encoder_that_differs_from_the_cpu_is_not_used(model, provider, monkeypatch, caplog):
    run = graphs.BoundGraph.run

    def faulty(self, inputs):
        outputs = run(self, inputs)
        if "pixels" in inputs:
            outputs[0][:] = np.asarray(outputs[0])[:, ::-1]
        return outputs

    monkeypatch.setattr(graphs.BoundGraph, "run", faulty)
    assert Model(model).device == "cpu"
    assert "differ from the CPU's" in caplog.text
    with pytest.raises(SketchtexError, match="differ from the CPU's"):
        Model(model, "cuda")
