"""The first paper's four tables: on DTD with traced sketches, and on Sketchy's drawn ones."""

from collections.abc import Iterator

from bench.workspace import Row, Workspace
from sketchtex_export.baselines.comparison import Comparison
from sketchtex_export.baselines.splits import halves, read_parts, splits_of
from sketchtex_export.data.public import EVALUATED_OBJECTS, unpacked
from sketchtex_export.data.user import paired
from sketchtex_rt import Model
from sketchtex_rt.evaluation import read_relevance


def run(workspace: Workspace) -> Iterator[Row]:
    data = workspace.data
    textures = splits_of(
        *read_parts(data / "textures/train", data / "textures/test", None, seed=0),
        queries=data / "sketches/patterns",
        relevant=read_relevance(data / "sketches/relevant.json"),
    )
    # Only the classes that `default` was not trained on.
    photos, sketches = (
        [file for file in files if file[1].replace("_", " ") in EVALUATED_OBJECTS]
        for files in paired(unpacked(data / "sketchy.tar.gz"))
    )
    objects = splits_of(*halves(photos, sketches, seed=0))
    models = Model(workspace.model("alexnet"), "cpu"), Model("default", "cpu")
    for name, splits in (("DTD", textures), ("Sketchy", objects)):
        comparison = Comparison(splits, *models)
        yield {"case": name, **comparison.counts()}
        for table in comparison.tables():
            for label, row in table.rows.items():
                yield {"case": f"{name}, {table.name}: {label}", **row}
