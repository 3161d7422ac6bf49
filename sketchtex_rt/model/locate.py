"""Where models are kept."""

import os
from pathlib import Path

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.model.manifest import MANIFEST, TRUNK

SHIPPED = Path(__file__).parent / "shipped"
DEFAULT_MODEL = "default"
PATCHES = "patches"  # within it: the graphs that give its trunk's view of each patch


def cache_folder() -> Path:
    if chosen := os.environ.get("SKETCHTEX_CACHE"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("sketchtex")


def exported_folder(name: str) -> Path:
    """Where `sketchtex-train export` completes a model that ships without its trunk."""
    return cache_folder() / "models" / name


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))


def locate(model: str | os.PathLike[str]) -> Path:
    """The folder of a shipped model's name, or of a path."""
    if isinstance(model, str) and model in shipped_names():
        for folder in (SHIPPED / model, exported_folder(model)):
            if (folder / TRUNK).is_file():
                return folder
        raise SketchtexError(
            f"The {model} model must be exported once; run: sketchtex-train export {model}"
        )
    if not (Path(model) / MANIFEST).is_file():
        raise SketchtexError(
            f"There is no model '{model}'; give a model folder, or one of: "
            f"{', '.join(shipped_names())}."
        )
    return Path(model)
