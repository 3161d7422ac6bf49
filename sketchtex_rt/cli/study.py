"""`sketchtex study`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.cli.console import new_app, say, show
from sketchtex_rt.extras import require_extra

Images = Annotated[Path, typer.Argument(help="The images, subfolders included.")]
Output = Annotated[Path, typer.Option("-o", metavar="DIR", help="Where to write the results.")]
TheirImages = Annotated[
    Path, typer.Option("--images", metavar="FOLDER", help="What the sheets were printed from.")
]
Host = Annotated[str, typer.Option(help="Any but this machine's own address needs --token.")]
Port = Annotated[int, typer.Option(min=0, max=65535)]
# Not the service's variable: this token is handed out.
Token = Annotated[
    str | None,
    typer.Option(envvar="SKETCHTEX_STUDY_TOKEN", help="A secret that visitors must have."),
]


def run(
    folder: Images,
    records: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to keep them; by default FOLDER/sketchtex-study."),
    ] = None,
    set_size: Annotated[
        int | None, typer.Option(min=2, help="Images dealt at a time; by default 47.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="For dealing; by default 0.")] = None,
    host: Host = "127.0.0.1",
    port: Port = 8001,
    token: Token = None,
) -> None:
    """Serve the page on which observers group and merge images."""
    from sketchtex_rt.study.apps import grouping_app
    from sketchtex_rt.study.store import Study
    from sketchtex_rt.web import server

    listener = server.listen(host, port, token)
    study = Study(folder, records, seed, set_size)
    say(f"{len(study.design.items):,} images. Every step is saved in {study.folder}.")
    say(f"Observers open {listener.url} (Ctrl+C stops it).")
    server.run(grouping_app(study, token), listener)


def matrix(
    sorts: Annotated[Path, typer.Argument(help="A CSV of sorts, or the folder of `study run`.")],
    output: Output,
    images: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Take classes from its subfolders.")
    ] = None,
) -> None:
    """Turn observers' sorts into similarities and agreement."""
    require_extra("study", "scipy", "matplotlib")
    from sketchtex_rt.study.reports import report_matrix

    found = report_matrix(sorts, output, images)
    show(f"{len(found.similarity.names):,} items, {len(found.agreement.names):,} observers.")
    if unseen := int((found.votes == 0).sum()) // 2:
        show(f"Nobody saw {unseen:,} of the pairs; their cells are empty.")
    seen_by = found.votes.diagonal()
    if seen_by.min() == 1 and seen_by.mean() > 2:
        lone = found.similarity.names[int(seen_by.argmin())]
        say(f"Items that only one observer saw: {(seen_by == 1).sum():,}. Is '{lone}' misspelt?")
    scores = zip(found.with_the_rest.tolist(), found.agreement.names, strict=True)
    if known := [pair for pair in scores if not math.isnan(pair[0])]:
        mean, (lowest, name) = sum(score for score, _ in known) / len(known), min(known)
        show(f"Agreement with the rest: {mean:.2f} on average; least for {name}, {lowest:.2f}.")
    say(f"Wrote {output / 'similarity.csv'}, and the other tables and heat maps beside it.")


def space(
    matrix: Annotated[Path, typer.Argument(help="Similarities from 0 to 1, as CSV.")],
    output: Output,
    epsilon: Annotated[
        float | None,
        typer.Option(help="Join pairs up to this far apart; by default, enough to join them all."),
    ] = None,
    dimensions: Annotated[
        int | None, typer.Option(min=1, help="How many coordinates; by default, up to the knee.")
    ] = None,
    images: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="The items' images, for the map.")
    ] = None,
) -> None:
    """Find the perceptual space of a matrix, by Isomap."""
    require_extra("study", "scipy", "matplotlib")
    from sketchtex_rt.study.reports import report_space

    found = report_space(matrix, output, epsilon, dimensions, images)
    show(
        f"At epsilon {found.epsilon:g} the knee is at dimension {found.knee}, with a residual "
        f"variance of {found.residual_variance[found.knee - 1]:.4f}."
    )
    hint = "" if images else " For thumbnails on the map, add --images FOLDER."
    say(f"Wrote the curve, the coordinates and the map in {output}.{hint}")


def sheets(
    folder: Images,
    output: Annotated[Path, typer.Option("-o", metavar="FILE.pdf")] = Path("sheets.pdf"),
    paper: Annotated[str, typer.Option(metavar="a4|letter")] = "a4",
    count: Annotated[int | None, typer.Option(min=1, help="Only this many, at random.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="For the order, and the choice.")] = 0,
) -> None:
    """Make pages to print, with a box to draw in beside each image."""
    require_extra("study", "pypdfium2")
    from sketchtex_rt.study.sheets import write_sheets

    pages = write_sheets(folder, output, paper.lower(), seed, count)
    say(f"Wrote {output}: {pages:,} page{'s' * (pages != 1)}.")


def scan(
    scans: Annotated[list[Path], typer.Argument(help="Photos, scans, PDFs, or folders of them.")],
    images: TheirImages,
    output: Output,
) -> None:
    """Cut named sketches out of scans or photos of the sheets."""
    require_extra("study", "pypdfium2")
    from sketchtex_rt.study.scan import scan_sheets

    scanned = scan_sheets(scans, images, output)
    for path in scanned.written:
        show(str(path))
    for problem in scanned.problems:
        say(problem)
    if not (scanned.written or scanned.repeated or scanned.blank):
        raise SketchtexError("No box could be read, so no sketch was written.")
    say(
        f"Sketches written: {len(scanned.written):,}. Already there: {scanned.repeated:,}. "
        f"Empty boxes: {scanned.blank:,}. Problems: {len(scanned.problems):,}."
    )


def check(
    sketches: Annotated[Path, typer.Argument(help="The folder that `study scan` wrote.")],
    images: TheirImages,
    host: Host = "127.0.0.1",
    port: Port = 8001,
    token: Token = None,
) -> None:
    """Serve the page on which judges accept or reject sketches."""
    from sketchtex_rt.study.apps import checking_app
    from sketchtex_rt.study.verdicts import Check
    from sketchtex_rt.web import server

    listener = server.listen(host, port, token)
    pairs = Check(sketches, images)
    say(f"{len(pairs.sketches):,} sketches. Answers are counted in {sketches / 'verdicts.csv'}.")
    say(f"Judges open {listener.url} (Ctrl+C stops it).")
    server.run(checking_app(pairs, token), listener)


def register(app: typer.Typer) -> None:
    study = new_app("Learn what people find alike, and collect their sketches.")
    for command in (run, matrix, space, sheets, scan, check):
        study.command()(command)
    app.add_typer(study, name="study")
