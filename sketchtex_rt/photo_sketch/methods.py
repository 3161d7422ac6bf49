"""The methods by name. It imports nothing slow, since the command line lists them."""

from collections.abc import Sequence

from sketchtex_rt._core import SketchMethod, SketchtexError

DEEP = "deep"
SALIENCY_METHODS = ("markov", DEEP, "sun")
SKETCH_METHODS = (*SALIENCY_METHODS, "canny", "saliency-canny")
# Those that need no trunk.
NATIVE_METHODS = {method.name.lower().replace("_", "-"): method for method in SketchMethod}


def check_method(method: str, known: Sequence[str]) -> None:
    if method not in known:
        raise SketchtexError(f"There is no method '{method}'; choose from {', '.join(known)}.")
