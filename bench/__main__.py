import json
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from bench.workspace import Workspace
from sketchtex_rt import SketchtexError, _core
from sketchtex_rt.cli.console import AsJson, new_app, run, say

NAMES = (
    "scan",
    "query",
    "fit",
    "tradeoff",
    "quality",
    "saliency",
    "flickr15k",
    "library",
    "serve",
    "embed",
    "study",
    "materials",
    "baselines",
    "gpu",
)
app = new_app("Measure sketchtex beside its peers.")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.3f}"
    return "" if value is None else str(value)


@app.command()
def main(
    name: Annotated[str | None, typer.Argument(help=f"One of {', '.join(NAMES)}; or all.")] = None,
    as_json: AsJson = False,
    data: Annotated[Path, typer.Option(help="See docs/training.md.")] = Path("../shared/data"),
) -> None:
    if name not in (None, *NAMES):
        raise SketchtexError(f"There is no benchmark '{name}'; choose from {', '.join(NAMES)}.")
    say(f"{_core.thread_count()} threads, {_core.instruction_set()}")
    for chosen in [name] if name else NAMES:
        columns: list[str] = []
        for row in import_module(f"bench.{chosen}").run(Workspace(data)):
            if as_json:
                print(json.dumps(row), flush=True)
                continue
            if list(row) != columns:
                columns = list(row)
                print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
            print(f"| {' | '.join(map(_cell, row.values()))} |", flush=True)


run(app)
