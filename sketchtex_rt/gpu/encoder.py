"""A model's graphs on ONNX Runtime's CUDA provider."""

import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sketchtex_rt import _core
from sketchtex_rt._core import SketchtexError
from sketchtex_rt.arrays import Pixels
from sketchtex_rt.gpu.arrays import DeviceArray, on_gpu, on_host
from sketchtex_rt.gpu.graphs import BoundGraph, in_half_precision
from sketchtex_rt.model.manifest import HEAD, SIMNET, TRUNK, Manifest
from sketchtex_rt.model.sessions import open_session
from sketchtex_rt.model.views import View, head_inputs, trunk_input
from sketchtex_rt.model.weights import bind

# A batch is padded to one of these, since each new shape costs a search for cuDNN's and cuBLAS's
# kernels. One image takes as long as two, and a simple sketch may have two views.
BATCH_SIZES = (2, 8, 32)
_LEAST_COSINE = 0.999
_SIMNET_TOLERANCE = 1e-4


class SimNetOnGpu:
    def __init__(self, graph: Path, layers: int) -> None:
        self._graph, self._layers = BoundGraph(graph, None), layers
        cosines = np.random.default_rng(0).random((100, layers), np.float32)
        expected = open_session(graph, 1).run(None, {"cosines": cosines})[0]
        scores = on_host(self._graph.run({"cosines": on_gpu(cosines)})[0])
        if not np.allclose(scores, expected, _SIMNET_TOLERANCE, _SIMNET_TOLERANCE):
            raise SketchtexError("SimNet's scores on the GPU differ from the CPU's.")

    def __call__(self, cosines: int, scores: int, pairs: int) -> None:
        """Reads and writes at these addresses."""
        self._graph.run_at(
            {"cosines": (cosines, (pairs, self._layers), np.float32)}, [scores], pairs
        )


def _sample(size: int) -> list[View]:
    """Lines on paper, and a noisy gradient."""
    pixels = np.full((2, size, size, 3), 200, np.uint8)
    pixels[0, ::13] = pixels[0, :, ::17] = 20
    noise = np.random.default_rng(0).integers(0, 56, (size, size, 3))
    pixels[1] = noise + np.linspace(0, 199, size)[:, np.newaxis, np.newaxis]
    return [View(pixels[0], is_sketch=True, tile_share=0.5), View(pixels[1], is_sketch=False)]


class GpuEncoder:
    """Each batch size has its own sessions, which must first match the CPU's float32 ones."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.simnet = SimNetOnGpu(folder / SIMNET, len(manifest.layers))
        self._head = folder / HEAD if (folder / HEAD).exists() else None
        self._graphs: dict[int, tuple[BoundGraph, BoundGraph | None]] = {}
        self._lock = threading.Lock()
        self._sizes: tuple[int, ...] = BATCH_SIZES

        full = bind(folder / TRUNK, manifest.weights)
        self._preparation = manifest.preparation
        self._sample = _sample(manifest.preparation.size)
        self._expected = open_session(full, _core.thread_count()).run(
            None, {"pixels": self._pixels(self._sample)}
        )
        if self._head:
            inputs = {"features": self._expected[0], **head_inputs(self._sample, self._preparation)}
            self._expected = open_session(self._head, 1).run(None, inputs)

        self._trunk = in_half_precision(full) or full
        try:
            self._graphs_for(BATCH_SIZES[0])
        except SketchtexError:
            if self._trunk == full:
                raise
            self._trunk = full
            self._graphs_for(BATCH_SIZES[0])
        self.precision = "float32" if self._trunk == full else "float16"

    def batch_for(self, images: int) -> int:
        """A size that does not fit, or does not match the CPU, gives way to a smaller one."""
        while True:
            sizes = self._sizes
            batch = next((size for size in sizes if size >= images), sizes[-1])
            try:
                self._graphs_for(batch)
            except SketchtexError:
                self._sizes = tuple(size for size in sizes if size != batch)
                images = min(images, batch // 4)
            else:
                return batch

    def feature_maps(self, views: Sequence[View]) -> list[DeviceArray]:
        """For at most as many images as `batch_for` has allowed."""
        batch = self.batch_for(len(views))
        maps = self._run(self._graphs_for(batch), batch, views)
        return [layer[: len(views)] for layer in maps]

    def _graphs_for(self, batch: int) -> tuple[BoundGraph, BoundGraph | None]:
        with self._lock:
            if batch not in self._graphs:
                head = None if self._head is None else BoundGraph(self._head, batch)
                graphs = BoundGraph(self._trunk, batch), head
                maps = [on_host(m[-2:]) for m in self._run(graphs, batch, self._sample)]
                cosines = _core.paired_cosines(maps, self._expected)
                # Positions that are zero on both sides count as cosine 0.
                if not (
                    cosines >= _LEAST_COSINE * _core.paired_cosines(self._expected, self._expected)
                ).all():
                    raise SketchtexError(
                        "The encoder's features on the GPU differ from the CPU's; use --device cpu."
                    )
                self._graphs[batch] = graphs
            return self._graphs[batch]

    def _pixels(self, views: Sequence[View]) -> Pixels:
        return np.array([trunk_input(view, self._preparation) for view in views])

    def _run(
        self, graphs: tuple[BoundGraph, BoundGraph | None], batch: int, views: Sequence[View]
    ) -> list[DeviceArray]:
        trunk, head = graphs
        repeated = np.arange(batch) % len(views)
        maps = trunk.run({"pixels": on_gpu(self._pixels(views)[repeated])})
        if head is None:
            return maps
        inputs = head_inputs(views, self._preparation)
        return head.run(
            {"features": maps[0]} | {name: on_gpu(own[repeated]) for name, own in inputs.items()}
        )
