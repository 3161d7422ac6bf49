"""What this installation is and can do."""

import platform
from importlib import metadata
from typing import Any

from sketchtex_rt import _core
from sketchtex_rt.model import sessions
from sketchtex_rt.model.locate import cache_folder, locate, shipped_names
from sketchtex_rt.model.manifest import Manifest
from sketchtex_rt.model.trunk import Trunk
from sketchtex_rt.model.weights import bound_path


def _model_state(name: str) -> str:
    try:
        folder = locate(name)
    except _core.SketchtexError:
        return f"needs: sketchtex-train export {name}"
    weights = Manifest.read(folder).weights
    if weights is None or bound_path(Trunk(folder, weights).graph, weights).is_file():
        return "ready"
    return f"fetches {weights.repository} on first use"


def diagnose() -> dict[str, Any]:
    return {
        "sketchtex": metadata.version("sketchtex"),
        "python": platform.python_version(),
        "onnxruntime": sessions.RUNTIME_VERSION,
        "numpy": metadata.version("numpy"),
        "pillow": metadata.version("pillow"),
        "platform": f"{platform.system()} {platform.machine()}",
        "instruction_set": _core.instruction_set(),
        "instruction_sets": _core.instruction_sets(),
        "threads": _core.thread_count(),
        "cuda_built": _core.CUDA_BUILT,
        "device": sessions.resolve_device("auto"),
        "cache": str(cache_folder()),
        "models": {name: _model_state(name) for name in shipped_names()},
    }
