"""ONNX graphs whose inputs and outputs stay in our GPU memory."""

import logging
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from sketchtex_rt import _core
from sketchtex_rt._core import SketchtexError
from sketchtex_rt.files import sha256_of
from sketchtex_rt.gpu.arrays import DeviceArray
from sketchtex_rt.model import sessions
from sketchtex_rt.model.locate import cache_folder
from sketchtex_rt.model.weights import writing_to_cache

Tensor = tuple[int, Sequence[int], DTypeLike]  # an address, a shape and a type


class BoundGraph:
    """Runs are queued on the kernels' stream, and nothing waits for them."""

    def __init__(self, graph: Path, batch: int | None) -> None:
        self._session = sessions.open_cuda_session(graph, _core.cuda_stream(), batch)
        self._device = "cuda" if sessions.CUDA in self._session.get_providers() else "cpu"
        self._outputs = {out.name: tuple(out.shape[1:]) for out in self._session.get_outputs()}
        self._options = sessions.unsynchronised_run()
        self._queueing = threading.Lock()  # Runs on a given stream share one cuDNN handle.

    def run(self, inputs: Mapping[str, DeviceArray]) -> list[DeviceArray]:
        count = len(next(iter(inputs.values())))
        outputs = [DeviceArray.empty((count, *shape)) for shape in self._outputs.values()]
        self.run_at(
            {name: (a.address, a.shape, a.dtype) for name, a in inputs.items()},
            [output.address for output in outputs],
            count,
        )
        return outputs

    def run_at(self, inputs: Mapping[str, Tensor], outputs: Sequence[int], count: int) -> None:
        try:
            binding = self._session.io_binding()
            for name, (address, shape, dtype) in inputs.items():
                binding.bind_input(name, self._device, 0, np.dtype(dtype).type, shape, address)
            for (name, shape), address in zip(self._outputs.items(), outputs, strict=True):
                binding.bind_output(name, self._device, 0, np.float32, (count, *shape), address)
            with self._queueing:
                self._session.run_with_iobinding(binding, self._options)
        except Exception as error:  # Its errors share no base class.
            raise SketchtexError(sessions.failure_on_gpu(error)) from error


def in_half_precision(graph: Path) -> Path | None:
    """A copy that computes in 16 bits, made once. None without `onnx` or a cache."""
    target = cache_folder() / "bound" / f"{sha256_of(graph)[:24]}-half.onnx"
    if not target.is_file():
        try:
            import onnx
            from onnxruntime.transformers.float16 import convert_float_to_float16

            logging.getLogger(convert_float_to_float16.__module__).setLevel(logging.ERROR)
            converted = convert_float_to_float16(onnx.load(graph), keep_io_types=True)
            with writing_to_cache(target) as draft:
                draft.write_bytes(converted.SerializeToString())
        except (ImportError, SketchtexError):
            return None
    return target
