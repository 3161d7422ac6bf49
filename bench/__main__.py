import itertools
import json
import subprocess
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from bench import page
from bench.workspace import KEPT, Workspace
from sketchtex_rt import SketchtexError, _core
from sketchtex_rt.cli.console import AsJson, new_app, run, say

NAMES = (
    "quality query scan million interfaces serve cluster embed library "
    "saliency flickr15k tradeoff fit study materials gpu baselines"
).split()
app = new_app("Measure sketchtex beside its peers.")


@app.command()
def main(
    name: Annotated[str | None, typer.Argument(help=f"One of {', '.join(NAMES)}; or all.")] = None,
    as_json: AsJson = False,
    write: Annotated[bool, typer.Option("--write", help=f"Also update {page.PAGE}.")] = False,
    data: Annotated[Path, typer.Option(help="See docs/training.md.")] = Path("../shared/data"),
) -> None:
    if name not in (None, *NAMES):
        raise SketchtexError(f"There is no benchmark '{name}'; choose from {', '.join(NAMES)}.")
    if write and name and not page.is_on_page(name):
        raise SketchtexError(f"{page.PAGE} has no place for '{name}'.")
    if name is None:
        _run_each(filter(page.is_on_page, NAMES) if write else NAMES)
        return
    machine = f"{_core.thread_count()} threads, {_core.instruction_set()}"
    say(f"{name}: {machine}")
    workspace = Workspace(data, page.PAGE.parent / "plots" if write else KEPT)
    rows, kept = itertools.tee(import_module(f"bench.{name}").run(workspace))
    for line in map(json.dumps, rows) if as_json else page.markdown(rows):
        print(line, flush=True)
    if write:
        page.write_section(name, machine, kept)


def _run_each(names: Iterable[str]) -> None:
    """In processes of their own, so that one's threads and memory do not slow the next."""
    command = [sys.executable, "-m", "bench", *sys.argv[1:]]
    if failed := [name for name in names if subprocess.run([*command, name]).returncode]:
        raise SketchtexError(f"These failed, and the rest ran: {', '.join(failed)}.")


run(app)
