"""Fetches a trunk's weights from their publisher, and binds them into its graph, once."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.files import replacing, sha256_of
from sketchtex_rt.model.locate import cache_folder
from sketchtex_rt.model.manifest import Weights
from sketchtex_rt.model.sessions import fold_weights

BUNDLED = "bound"  # within a model folder: its trunks, with their weights

_log = logging.getLogger("sketchtex")


def fetch(weights: Weights) -> Path:
    """The weights file, checked against its hash: from SKETCHTEX_WEIGHTS, or from the hub."""
    local = os.environ.get("SKETCHTEX_WEIGHTS")
    path = Path(local) if local else _download(weights)
    if not path.is_file() or sha256_of(path) != weights.sha256:
        remedy = "correct or unset SKETCHTEX_WEIGHTS" if local else "delete it and try again"
        raise SketchtexError(f"{path} is not {weights.file} of {weights.repository}; {remedy}.")
    return path


def _download(weights: Weights) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(weights.repository, weights.file, revision=weights.revision))
    except Exception as error:  # The hub, its HTTP client and the disk each have their own.
        raise SketchtexError(
            f"The first use of this model downloads {weights.repository} from huggingface.co, "
            f"which failed ({type(error).__name__}); connect to the network, or set "
            f"SKETCHTEX_WEIGHTS to a copy of its {weights.file}."
        ) from error


def bound_path(graph: Path, weights: Weights) -> Path:
    return cache_folder() / "bound" / f"{sha256_of(graph)[:24]}-{weights.sha256[:24]}.onnx"


@contextmanager
def writing_to_cache(target: Path) -> Iterator[Path]:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as draft:
            yield draft
    except OSError as error:
        raise SketchtexError(
            f"Cannot write to {target.parent}: {error.strerror}; set SKETCHTEX_CACHE to "
            "another folder."
        ) from error


def bind(graph: Path, weights: Weights | None) -> Path:
    """A graph that can be loaded by itself."""
    if weights is None:
        return graph
    if (bundled := graph.parent / BUNDLED / graph.name).is_file():
        return bundled
    target = bound_path(graph, weights)
    if not target.is_file():
        source = fetch(weights)
        _log.info("Preparing %s for its first use.", weights.repository)
        with writing_to_cache(target) as draft:
            draft.touch()
            fold_weights(graph, source, weights.file, draft)
    return target
