"""The one place that makes ONNX Runtime sessions."""

import io
import os
import re
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import TypeAlias

import numpy as np

from sketchtex_rt._core import SketchtexError

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

Session: TypeAlias = onnxruntime.InferenceSession
RUNTIME_VERSION: str = onnxruntime.__version__
CUDA = "CUDAExecutionProvider"
_CPU = "CPUExecutionProvider"


def _options(threads: int) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    # Given a count, it does not pin its threads to CPUs that a container may not have.
    options.intra_op_num_threads = threads
    # Otherwise they spin on after a run, and starve the scan.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = 4  # Errors arrive as exceptions.
    return options


def _reason(error: Exception) -> str:
    return str(error).strip().splitlines()[0].rpartition(" : ")[2].rstrip(".")


def _create(graph: Path, options: onnxruntime.SessionOptions, provider: object = _CPU) -> Session:
    try:
        source = graph if str(graph).isprintable() else graph.read_bytes()  # It takes only UTF-8.
        return Session(source, options, providers=[provider], enable_fallback=0)
    except Exception as error:  # Its errors share no base class.
        raise SketchtexError(f"Cannot load {graph}: {_reason(error)}.") from error


def open_session(graph: Path, threads: int) -> Session:
    return _create(graph, _options(threads))


def installed_wheels() -> list[str]:
    """More than one means that they have overwritten each other's files."""
    from importlib import metadata

    return sorted(set(metadata.packages_distributions().get("onnxruntime", ())))


@cache
def _load_cuda_libraries() -> None:
    with redirect_stdout(io.StringIO()):  # It prints what it cannot find.
        onnxruntime.preload_dlls()


def _cuda_provider(options: onnxruntime.SessionOptions, stream: int) -> object:
    if CUDA not in onnxruntime.get_available_providers():
        raise SketchtexError(
            f"This ONNX Runtime has no CUDA provider; uninstall "
            f"{' and '.join(installed_wheels())}, then install sketchtex's `cuda` extra."
        )
    _load_cuda_libraries()
    # A node on the CPU would cost two copies in every run, silently.
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return CUDA, {
        "user_compute_stream": str(stream),
        "cudnn_conv_algo_search": "HEURISTIC",
        "use_tf32": "0",  # Scores then equal the CPU's; speed comes from float16.
    }


def open_cuda_session(graph: Path, stream: int, batch: int | None) -> Session:
    """A fixed `batch` folds away the arithmetic on shapes, which would run on the CPU."""
    options = _options(1)
    if batch is not None:
        options.add_free_dimension_override_by_name("batch", batch)
    try:
        return _create(graph, options, _cuda_provider(options, stream))
    except SketchtexError as error:
        # If the provider fails to load, every node falls to the CPU, which is then refused.
        if "CPU EP" not in str(error):
            raise
        raise SketchtexError(
            f"ONNX Runtime cannot run all of {graph.name} on CUDA, most likely for want of the "
            "CUDA or cuDNN libraries; install sketchtex's `cuda` extra, or use --device cpu."
        ) from error


def unsynchronised_run() -> onnxruntime.RunOptions:
    options = onnxruntime.RunOptions()
    options.add_run_config_entry("disable_synchronize_execution_providers", "1")
    return options


def failure_on_gpu(error: Exception) -> str:
    if re.search("out of memory|failed to allocate|alloc_failed", str(error), re.IGNORECASE):
        return "The GPU is out of memory; free some, or use --device cpu."
    return f"ONNX Runtime failed on the GPU: {_reason(error)}; use --device cpu."


def fold_weights(graph: Path, weights: Path, weights_name: str, target: Path) -> None:
    """Writes a self-contained graph from one whose tensors point into a weights file.

    Transposing, resizing and quantising the weights are nodes of the graph. Constant folding runs
    them once, here; at the basic level the result does not depend on the machine.
    """
    content = np.memmap(weights, np.uint8, "r")
    options = _options(1)
    options.add_external_initializers_from_files_in_memory(
        [weights_name], [content], [content.size]
    )
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    _create(graph, options)
