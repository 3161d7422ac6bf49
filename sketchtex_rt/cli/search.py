"""`sketchtex search` and `sketchtex evaluate`."""

import json
import os
import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.cli.console import (
    AsJson,
    Device,
    Library,
    ModelName,
    check_picture_path,
    library_at,
    save_picture,
    say,
    show,
)
from sketchtex_rt.cli.library import open_or_build, update_command
from sketchtex_rt.hits import Hit, Hits
from sketchtex_rt.inline import show_inline

if TYPE_CHECKING:
    from sketchtex_rt import Index
    from sketchtex_rt.query import Kind, Like

QueryKind = Annotated[
    str, typer.Option("--as", metavar="auto|sketch|photo", help="What the queries are.")
]
Examples = list[str] | None


def _example(text: str, sign: float) -> "Like":
    """FILE, or FILE:WEIGHT."""
    from sketchtex_rt import Like

    name, colon, weight = text.rpartition(":")
    if Path(text).exists() or not colon:
        return Like(text, 1.0 if sign > 0 else -0.5)
    if not re.fullmatch(r"\d+\.?\d*|\.\d+", weight):
        raise SketchtexError(f"{text} is no file, and '{weight}' is no weight such as 0.5.")
    return Like(name, sign * float(weight))


def _namesakes(index: "Index", file: Path) -> list[Path]:
    """The indexed files that may be this one: those of its size, or of its name."""
    name = os.fsencode(file.name)
    with index.catalogue.reading():
        ids = index.catalogue.ids(
            "size = ? OR substr(name, ?) = ?", file.stat().st_size, -len(name), name
        )
        return [
            item.path for item in index.catalogue.items(ids, index.folder).values() if item.path
        ]


def show_hits(hits: list[Hit]) -> None:
    show("rank  score  path")
    for rank, hit in enumerate(hits, 1):
        show(f"{rank:4}  {hit.score:.3f}  {hit.label}")


def _say_how(index: "Index", queries: list[str], results: list[Hits], guessed: bool) -> None:
    """Flat artwork can pass for a sketch, and a shaded drawing for a photo."""
    where = f"encoded on {index.model.device}, scanned on {index.searcher.device}"
    names = {
        kind: [query for query, hits in zip(queries, results, strict=True) if hits.kind == kind]
        for kind in ("sketch", "photo")
    }
    fewer, more = sorted(names, key=lambda kind: len(names[kind]))
    what = f"as a {more}"
    if names[fewer]:
        what = f"{', '.join(names[fewer])} as a {fewer}, and the rest {what}"
    hint = f" If that is wrong, pass --as {'sketch or --as photo' if names[fewer] else fewer}."
    say(f"Searched {what}; {where}.{hint if guessed else ''}")


def _say_what_is_missing(index: "Index", results: list[Hits], grouped: bool) -> None:
    shown = [hit for hits in results for hit in hits]
    if grouped and (groups := len({hit.group for hit in shown if hit.group_size > 1})):
        say(f"{groups:,} of the hits also stand for other maps or copies; --all lists those too.")
    gone = not all(hit.path.exists() for hit in shown if hit.path)
    if gone and index.folder and not index.folder.is_dir():
        say(f"{index.folder} is not there; is its drive mounted?")
    elif gone or (index.settings.complete and index.is_behind()):
        problem = "Some hits are no longer there" if gone else "The folder has changed"
        say(f"{problem}, so the index is behind; to update it, run: {update_command(index)}")


def search(
    queries: Annotated[
        list[str], typer.Argument(metavar="QUERY...", help="Sketches, photos, or strokes as JSON.")
    ],
    place: Library = None,
    k: Annotated[int, typer.Option("-k", help="Hits for each query.")] = 20,
    exact: Annotated[bool, typer.Option("--exact", help="Score every image in full.")] = False,
    as_json: AsJson = False,
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Write a contact sheet.")
    ] = None,
    explanation: Annotated[
        Path | None,
        typer.Option(
            "--explain", metavar="FILE.png", help="Draw why each hit of one query matched."
        ),
    ] = None,
    kind: QueryKind = "auto",
    like: Annotated[
        Examples, typer.Option(metavar="FILE[:WEIGHT]", help="More like this too; weight 1.")
    ] = None,
    unlike: Annotated[
        Examples, typer.Option(metavar="FILE[:WEIGHT]", help="Less like this; weight 0.5.")
    ] = None,
    colour: Annotated[
        str | None, typer.Option("--colour", "--color", help="Favour it: teal, '#c0392b'.")
    ] = None,
    any_angle: Annotated[bool, typer.Option("--any-angle", help="Try it turned too.")] = False,
    min_score: Annotated[float | None, typer.Option(help="Drop hits below this, 0 to 1.")] = None,
    path: Annotated[
        str | None, typer.Option(help="Only this subfolder, or a pattern such as '*wood*'.")
    ] = None,
    tags: Annotated[
        list[str] | None, typer.Option("--tag", help="Only items that were added with this tag.")
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="List every map and resolution of a material, and copies.")
    ] = False,
    model: ModelName = None,
    device: Device = "auto",
) -> None:
    """Find the images that match each sketch or photo."""
    from sketchtex_rt import Like
    from sketchtex_rt.image.decode import read_source
    from sketchtex_rt.searching import SearchOptions

    # Mistakes come out before an index is built for nothing.
    taken_as = cast("Kind", kind)
    SearchOptions(k, kind=taken_as, colour=colour, min_score=min_score)
    examples = [_example(text, 1) for text in like or ()] + [_example(t, -1) for t in unlike or ()]
    inputs = [Path(name) for name in (*queries, *(str(example.source) for example in examples))]
    for missing in (file for file in inputs if not file.is_file()):
        read_source(missing)
    if explanation and len(queries) > 1:
        raise SketchtexError("--explain takes one query at a time.")
    if sheet and sheet == explanation:
        raise SketchtexError("--sheet and --explain need different files.")
    pictures = [picture for picture in (sheet, explanation) if picture]
    for picture in pictures:
        check_picture_path(picture, inputs)

    index = open_or_build(library_at(place), model, device)
    for picture in filter(Path.exists, pictures):
        check_picture_path(picture, _namesakes(index, picture))
    combined = [[Like(query, kind=taken_as), *examples] for query in queries]
    results = index.search_batch(
        combined,
        k,
        exact=exact,
        colour=colour,
        any_angle=any_angle,
        min_score=min_score,
        path=path,
        tags=tags or (),
        grouped=not every,
    )
    _say_how(index, queries, results, guessed=kind == "auto")
    for query, hits in zip(queries, results, strict=True):
        if as_json:
            print(
                json.dumps(
                    {"query": query, "kind": hits.kind, "hits": [hit.as_json() for hit in hits]}
                )
            )
            continue
        if len(queries) > 1:
            show(f"{query}:")
        show_hits(hits)
        show_inline(hits.query, hits)
    if not any(results):
        why = "No image scored that much." if min_score else "No item has all of those tags."
        say(why if len(index) else "The index is empty.")
    _say_what_is_missing(index, results, grouped=not every)
    if sheet:
        from sketchtex_rt import contact_sheet

        save_picture(contact_sheet(list(zip(combined, results, strict=True))), sheet)
    if explanation:
        from sketchtex_rt import explain

        save_picture(explain(index, combined[0], results[0], any_angle=any_angle), explanation)


def evaluate(
    sketches: Annotated[Path, typer.Argument(help="A folder with a subfolder for each class.")],
    place: Library = None,
    relevant: Annotated[
        Path | None,
        typer.Option(metavar="MAP.json", help="Which gallery folders answer each class of sketch."),
    ] = None,
    ks: Annotated[
        list[int] | None, typer.Option("-k", help="Precision at this rank; 20 and 40 by default.")
    ] = None,
    kind: QueryKind = "auto",
    model: ModelName = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Measure precision, mAP and precision against recall. A file's class is its folder."""
    from sketchtex_rt import evaluation
    from sketchtex_rt.index.folder import image_files

    table = evaluation.read_relevance(relevant) if relevant else None
    image_files(sketches)
    index = open_or_build(library_at(place), model, device)
    result = evaluation.evaluate(index, sketches, table, ks or (20, 40), cast("Kind", kind))
    if as_json:
        print(json.dumps(asdict(result)))
        return
    width = max(5, *map(len, result.classes))
    heads = "".join(f"{f'P@{k}':>8}" for k in result.overall.precision)
    show(f"{'class':{width}}  queries{heads}     mAP  precision at recall 0, 0.1, ... 1")
    for name, scores in (*result.classes.items(), ("all", result.overall)):
        figures = (*scores.precision.values(), scores.mean_average_precision)
        curve = " ".join(f"{value:.2f}" for value in scores.curve)
        show(f"{name:{width}}  {scores.queries:7}{''.join(f'{f:8.3f}' for f in figures)}  {curve}")
    if result.absent:
        say(f"The gallery has no folder named {', '.join(result.absent)}.")
    if result.unanswered:
        say(
            f"Left out {sum(result.unanswered.values())} sketches with no answer in the gallery: "
            f"{', '.join(result.unanswered)}."
        )


def register(app: typer.Typer) -> None:
    app.command()(search)
    app.command()(evaluate)
