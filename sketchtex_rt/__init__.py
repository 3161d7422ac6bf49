"""Sketch search: draw a pattern or an object, and find it in your own images."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sketchtex_rt._core import SketchtexError as SketchtexError

if TYPE_CHECKING:
    from sketchtex_rt.cosines import layer_cosines as layer_cosines
    from sketchtex_rt.evaluation import evaluate as evaluate
    from sketchtex_rt.explanation import explain as explain
    from sketchtex_rt.hits import Hit as Hit
    from sketchtex_rt.hits import Item as Item
    from sketchtex_rt.index.duplicates import find_duplicates as find_duplicates
    from sketchtex_rt.index.index import Index as Index
    from sketchtex_rt.index.inspection import describe as describe
    from sketchtex_rt.index.inspection import verify as verify
    from sketchtex_rt.index.vectors import export_vectors as export_vectors
    from sketchtex_rt.model.model import Model as Model
    from sketchtex_rt.photo_sketch.chain import absorption_probabilities as absorption_probabilities
    from sketchtex_rt.photo_sketch.subject import Subject as Subject
    from sketchtex_rt.photo_sketch.subject import pseudo_sketch as pseudo_sketch
    from sketchtex_rt.photo_sketch.subject import saliency as saliency
    from sketchtex_rt.query import Features as Features
    from sketchtex_rt.query import Like as Like
    from sketchtex_rt.query import Strokes as Strokes
    from sketchtex_rt.sheet import contact_sheet as contact_sheet

# Names load on first use, so that `sketchtex --help` does not wait for ONNX Runtime.
_MODULES = {
    "Features": "query",
    "Hit": "hits",
    "Index": "index.index",
    "Item": "hits",
    "Like": "query",
    "Model": "model.model",
    "Strokes": "query",
    "Subject": "photo_sketch.subject",
    "absorption_probabilities": "photo_sketch.chain",
    "contact_sheet": "sheet",
    "describe": "index.inspection",
    "evaluate": "evaluation",
    "explain": "explanation",
    "export_vectors": "index.vectors",
    "find_duplicates": "index.duplicates",
    "layer_cosines": "cosines",
    "pseudo_sketch": "photo_sketch.subject",
    "saliency": "photo_sketch.subject",
    "verify": "index.inspection",
}
__all__ = ["SketchtexError"]
__all__ += _MODULES


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'sketchtex_rt' has no attribute {name!r}")
    return getattr(import_module(f"sketchtex_rt.{_MODULES[name]}"), name)
