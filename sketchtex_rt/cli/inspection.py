"""`sketchtex info`, `verify`, `duplicates` and `export`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sketchtex_rt.cli.console import AsJson, Library, library_at, say, show
from sketchtex_rt.hits import shown_path
from sketchtex_rt.progress import progress_bar

Named = Annotated[Path | None, typer.Argument(metavar="[FOLDER|INDEX]", help="The same as --in.")]


def info(named: Named = None, place: Library = None, as_json: AsJson = False) -> None:
    """Show what an index holds, its size and model, and which files were skipped and why."""
    from sketchtex_rt.index.inspection import describe

    facts = describe(library_at(named or place))
    if as_json:
        skipped = [skipped.as_json() for skipped in facts.skipped]
        print(json.dumps(vars(facts) | {"skipped": skipped}, default=str))
        return
    lines = {
        "index": f"{facts.index} (format {facts.format})",
        "folder": facts.folder or "none",
        "model": facts.model,
        "scales": facts.scales,
        "images": f"{facts.images:,}: {facts.files:,} files, {facts.added:,} added by key",
        "groups": f"{facts.groups:,}, counting a material or a set of copies once",
        "tags": f"{len(facts.tags):,}",
        "size": f"{facts.bytes / 1e6:,.1f} MB",
        "state": "unfinished" if not facts.complete else "behind" if facts.behind else "complete",
        "skipped": f"{len(facts.skipped):,}",
    }
    for name, value in lines.items():
        show(f"{name:9}{value}")
    for path, reason in facts.skipped:
        show(f"  {shown_path(path)}: {reason}")


def verify(
    named: Named = None,
    place: Library = None,
    files: Annotated[
        bool, typer.Option("--files", help="Check the images themselves for decay too.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Read a whole index against its checksums."""
    from sketchtex_rt.index import directory, errors, inspection

    index = directory.require_index(library_at(named or place))
    with progress_bar("Checking files") as report:
        faults = inspection.verify(index, files, report)
    if as_json:
        print(json.dumps({"ok": not faults, "faults": faults}))
    else:
        for line in faults or [f"The index in {index} is sound."]:
            show(line)
    if faults:
        raise errors.damaged(index, f"it failed {len(faults):,} of its checks")


def duplicates(
    named: Named = None,
    place: Library = None,
    min_score: Annotated[
        float | None, typer.Option(help="How alike, from 0 to 1; lower finds looser matches.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List groups of identical and near-identical images."""
    from sketchtex_rt import Index
    from sketchtex_rt.index.duplicates import NEAR_IDENTICAL, find_duplicates

    index = Index.open(library_at(named or place))
    with progress_bar("Comparing") as report:
        groups = find_duplicates(index, NEAR_IDENTICAL if min_score is None else min_score, report)
    for number, group in enumerate(groups):
        exact = len({item.sha256 for item in group}) == 1
        if as_json:
            print(json.dumps({"exact": exact, "items": [item.as_json() for item in group]}))
            continue
        if number:
            show("")
        for item in group:
            show(item.label)
    say(f"{sum(map(len, groups)):,} of {len(index):,} images lie in {len(groups):,} groups.")


def export(
    named: Named = None,
    place: Library = None,
    output: Annotated[
        Path, typer.Option("-o", metavar="FILE.npy", help="The paths go in FILE.paths.json.")
    ] = Path("vectors.npy"),
) -> None:
    """Write every image's vector, for NumPy or another vector store."""
    from sketchtex_rt import Index
    from sketchtex_rt.index.vectors import export_vectors

    names = export_vectors(Index.open(library_at(named or place)), output)
    say(f"Wrote {output} and {names}.")


def register(app: typer.Typer) -> None:
    for command in (info, verify, duplicates, export):
        app.command()(command)
