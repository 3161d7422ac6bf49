"""The data, and the models and indexes that benchmarks keep between runs."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from sketchtex_rt import Index, SketchtexError
from sketchtex_rt.model.locate import SHIPPED, locate
from sketchtex_rt.model.manifest import fingerprint
from sketchtex_rt.progress import progress_bar

Row = dict[str, object]
KEPT = Path("build/bench")


@dataclass(frozen=True)
class Workspace:
    data_folder: Path
    plots: Path = KEPT

    def plot_path(self, name: str) -> Path:
        self.plots.mkdir(parents=True, exist_ok=True)
        return self.plots / f"{name}.png"

    @property
    def data(self) -> Path:
        if not self.data_folder.is_dir():
            raise SketchtexError(
                f"This benchmark needs the images in {self.data_folder}; see docs/training.md."
            )
        return self.data_folder

    def model(self, name: str) -> Path:
        if name != "alexnet":
            return locate(name)
        folder = KEPT / f"alexnet-{fingerprint(SHIPPED / name)[:12]}"
        if not folder.exists():
            from sketchtex_export.recipes import RECIPES
            from sketchtex_export.shipping import export_model

            export_model(RECIPES[name], folder, next(self.data.glob("alexnet*.pth"), None))
        return folder

    def index(self, folder: Path, model: Path) -> Index:
        key = hashlib.sha256(f"{folder.resolve()} {fingerprint(model)}".encode()).hexdigest()
        with progress_bar(f"Indexing {folder.name} with {model.name}") as report:
            return Index.build(folder, KEPT / key[:16], model=model, device="cpu", progress=report)
