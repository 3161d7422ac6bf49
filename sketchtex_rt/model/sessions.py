"""The one place that makes ONNX Runtime sessions."""

import os
from pathlib import Path
from typing import TypeAlias

import numpy as np

from sketchtex_rt._core import SketchtexError

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

Session: TypeAlias = onnxruntime.InferenceSession
RUNTIME_VERSION: str = onnxruntime.__version__
DEVICES = ("auto", "cpu", "cuda")


def resolve_device(device: str) -> str:
    """The device that will really be used."""
    if device not in DEVICES:
        raise SketchtexError(f"There is no device '{device}'; choose from {', '.join(DEVICES)}.")
    if device == "cuda":
        raise SketchtexError("This build has no CUDA back end; use --device cpu or auto.")
    return "cpu"


def _options(threads: int) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    # Given a count, it does not pin its threads to CPUs that a container may not have.
    options.intra_op_num_threads = threads
    # Otherwise they spin on after a run, and starve the scan.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = 4  # Errors arrive as exceptions.
    return options


def _create(graph: Path, options: onnxruntime.SessionOptions) -> Session:
    try:
        source = graph if str(graph).isprintable() else graph.read_bytes()  # It takes only UTF-8.
        return Session(source, options, providers=["CPUExecutionProvider"], enable_fallback=0)
    except Exception as error:  # Its errors share no base class.
        reason = str(error).strip().splitlines()[0].rpartition(" : ")[2].rstrip(".")
        raise SketchtexError(f"Cannot load {graph}: {reason}.") from error


def open_session(graph: Path, threads: int) -> Session:
    return _create(graph, _options(threads))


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
