"""What this installation is and can do."""

import platform
from collections.abc import Callable
from importlib import metadata
from typing import Any

from sketchtex_rt import _core
from sketchtex_rt.gpu.availability import require_kernels
from sketchtex_rt.gpu.encoder import GpuEncoder
from sketchtex_rt.model import sessions
from sketchtex_rt.model.locate import cache_folder, locate, shipped_names
from sketchtex_rt.model.manifest import Manifest
from sketchtex_rt.model.trunk import Trunk
from sketchtex_rt.model.weights import bound_path

_MATCHES = "ok: it matches the CPU"


def _model_state(name: str) -> str:
    try:
        folder = locate(name)
    except _core.SketchtexError:
        return f"needs: sketchtex-train export {name}"
    weights = Manifest.read(folder).weights
    if weights is None or bound_path(Trunk(folder, weights).graph, weights).is_file():
        return "ready"
    return f"fetches {weights.repository} on first use"


def _outcome(check: Callable[[], object]) -> str:
    try:
        check()
    except _core.SketchtexError as error:
        return str(error)
    return _MATCHES


def _check_provider() -> None:
    folder = locate("pseudo-sketch")  # It needs no download, and uses both cuDNN and cuBLAS.
    GpuEncoder(folder, Manifest.read(folder))


def _gpu_facts() -> dict[str, str]:
    try:
        name, total, free = _core.cuda_device()
    except _core.SketchtexError as error:
        return {"gpu": f"none. {error}", "device": "cpu"}
    kernels, provider = _outcome(require_kernels), _outcome(_check_provider)
    return {
        "gpu": f"{name}, {free / 2**30:.1f} of {total / 2**30:.1f} GiB free",
        "cuda_kernels": kernels,
        "cuda_provider": provider,
        "device": "cuda" if kernels == provider == _MATCHES else "cpu",
    }


def _runtime_wheels() -> str:
    if len(wheels := sessions.installed_wheels()) <= 1:
        return "".join(wheels)
    return f"{' and '.join(wheels)} overwrite each other; uninstall both, then reinstall sketchtex."


def diagnose() -> dict[str, Any]:
    return {
        "sketchtex": _core.VERSION,
        "python": platform.python_version(),
        "onnxruntime": sessions.RUNTIME_VERSION,
        "onnxruntime_wheel": _runtime_wheels(),
        "numpy": metadata.version("numpy"),
        "pillow": metadata.version("pillow"),
        "platform": f"{platform.system()} {platform.machine()}",
        "instruction_set": _core.instruction_set(),
        "instruction_sets": _core.instruction_sets(),
        "threads": _core.thread_count(),
        "cuda_built": _core.CUDA_BUILT,
        **_gpu_facts(),
        "cache": str(cache_folder()),
        "models": {name: _model_state(name) for name in shipped_names()},
    }
