"""What `sketchtex-train baselines` writes."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sketchtex_export.baselines.comparison import Comparison, Table
from sketchtex_export.baselines.splits import read_parts, splits_of
from sketchtex_export.fitting import learnt_model
from sketchtex_export.recipes import RECIPES
from sketchtex_export.shipping import export_model
from sketchtex_rt import Model
from sketchtex_rt.evaluation import read_relevance
from sketchtex_rt.model.locate import exported_folder
from sketchtex_rt.model.manifest import TRUNK
from sketchtex_rt.study.tables import write_table


def _grid(table: Table) -> tuple[list[str], np.ndarray]:
    methods = list(dict.fromkeys(method for row in table.rows.values() for method in row))
    return methods, np.array([[row.get(m, np.nan) for m in methods] for row in table.rows.values()])


def markdown(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"

    methods, values = _grid(table)
    text = f"## {table.title}\n\n{line(['', *methods])}{'|---' * (len(methods) + 1)}|\n"
    for name, row in zip(table.rows, values, strict=True):
        text += line([name, *("" if math.isnan(value) else f"{value:.3f}" for value in row)])
    return text


def _alexnet(weights: Path | None, scratch: Path) -> Model:
    folder = scratch if weights else exported_folder("alexnet")
    if not (folder / TRUNK).is_file():
        export_model(RECIPES["alexnet"], folder, weights)
    return Model(folder, "cpu")


def write_baselines(
    folder: Path,
    output: Path,
    *,
    test: Path | None = None,
    sketches: Path | None = None,
    matrix: Path | None = None,
    queries: Path | None = None,
    relevant: Path | None = None,
    model: str = "default",
    weights: Path | None = None,
    seed: int = 0,
) -> str:
    """A CSV for each table, and all of them as Markdown, which is also returned."""
    parts = read_parts(folder, test, sketches, seed)
    splits = splits_of(
        *parts, matrix, queries, read_relevance(relevant) if relevant else None, seed
    )
    output.mkdir(parents=True, exist_ok=True)
    ours = learnt_model(model)
    with tempfile.TemporaryDirectory() as scratch:
        comparison = Comparison(splits, _alexnet(weights, Path(scratch)), ours, seed)
    counts = ", ".join(f"{count:,} {name}" for name, count in comparison.counts().items())
    sections = [f"# Baselines\n\n{counts}; seed {seed}.\n"]
    for table in comparison.tables():
        methods, values = _grid(table)
        write_table(output / f"{table.name}.csv", ["row", *methods], [list(table.rows)], values)
        sections.append(markdown(table))
        (output / "tables.md").write_text("\n".join(sections), encoding="utf-8")
    return "\n".join(sections)
