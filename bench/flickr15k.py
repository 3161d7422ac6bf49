"""The second paper's comparison: search by each kind of pseudo-sketch, and by `default`."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from bench.workspace import KEPT, Row, Workspace
from sketchtex_export.data.public import unpacked
from sketchtex_rt import evaluate
from sketchtex_rt.cli.console import say
from sketchtex_rt.evaluation import Evaluation
from sketchtex_rt.metrics import RECALLS
from sketchtex_rt.model.locate import locate
from sketchtex_rt.model.manifest import Manifest

_METHODS = ("canny", "saliency-canny", "sun", "markov")


def _model(method: str) -> Path:
    """The shipped model, with another way of sketching its photos."""
    folder = KEPT / f"pseudo-sketch-{method}"
    shutil.copytree(locate("pseudo-sketch"), folder, dirs_exist_ok=True)
    manifest = Manifest.read(folder)
    replace(manifest, preparation=replace(manifest.preparation, pseudo_sketch=method)).write(folder)
    return folder


def _plot(results: Mapping[str, Evaluation], path: Path) -> None:
    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    for name, result in results.items():
        axes.plot(RECALLS, result.overall.curve, marker=".", label=name)
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1), title="Flickr15k")
    axes.legend()
    figure.savefig(path)
    say(f"Wrote {path}.")


def run(workspace: Workspace) -> Iterator[Row]:
    models = {method: _model(method) for method in _METHODS} | {"default": locate("default")}

    def results_on(data: Path) -> dict[str, Evaluation]:
        results = {}
        for name, model in models.items():
            with workspace.index(data / "photo", model) as index:
                results[name] = evaluate(index, data / "sketch")
        return results

    def means(title: str, results: Mapping[str, Evaluation]) -> Row:
        return {"AP": title} | {n: r.overall.mean_average_precision for n, r in results.items()}

    flickr = results_on(unpacked(workspace.data / "flickr15k.tar.gz"))
    for label in flickr["default"].classes:
        yield {"AP": label} | {
            n: r.classes[label].mean_average_precision for n, r in flickr.items()
        }
    yield means("mean", flickr)
    # Flickr15k has one sketch to a class here, so a set with many is a check on its order.
    yield means("mean on PACS", results_on(workspace.data / "objects"))
    _plot(flickr, workspace.plot_path("flickr15k"))
