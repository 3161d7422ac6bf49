"""`sketchtex demo`, `bundle` and `doctor`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sketchtex_rt.cli.console import AsJson, Device, ModelName, save_picture, say, show
from sketchtex_rt.cli.library import build


def demo(
    folder: Annotated[Path, typer.Option("-o", help="Where to write.")] = Path("sketchtex-demo"),
    model: ModelName = None,
    device: Device = "auto",
) -> None:
    """Make a small gallery and some sketches, search, and write a picture of the hits."""
    from sketchtex_rt import contact_sheet
    from sketchtex_rt.demo import make_demo

    gallery, sketches = make_demo(folder)
    say(f"Drew a gallery and sketches in {folder}.")
    index = build(gallery, model=model, device=device, rebuild=True)
    results = list(zip(sketches, index.search_batch(sketches, k=6), strict=True))
    for sketch, hits in results:
        show(f"{sketch.name:14} {'  '.join(Path(hit.name).stem for hit in hits)}")
    save_picture(contact_sheet(results), folder / "hits.png")
    say(f"Now try your own: sketchtex search SKETCH.png --in {gallery} --sheet hits.png")


def doctor(as_json: AsJson = False) -> None:
    """Show versions, the instruction set, threads, the device and the models."""
    from sketchtex_rt.doctor import diagnose

    facts = diagnose()
    if as_json:
        print(json.dumps(facts))
        return
    facts |= {f"model {name}": state for name, state in facts.pop("models").items()}
    for name, value in facts.items():
        show(f"{name:24}{', '.join(value) if isinstance(value, list) else value}")


def bundle(
    output: Annotated[Path, typer.Option("-o", metavar="DIR", help="A new or empty folder.")],
    place: Annotated[
        Path | None, typer.Option("--in", metavar="FOLDER|INDEX", help="Take this index's model.")
    ] = None,
    model: ModelName = None,
) -> None:
    """Write a model with its weights, for C++ and for machines with no network."""
    from sketchtex_rt import Index
    from sketchtex_rt.model.bundle import write_bundle
    from sketchtex_rt.model.locate import DEFAULT_MODEL, locate

    if place is None:
        write_bundle(locate(model or DEFAULT_MODEL), output)
    else:
        with Index.open(place, model=model, device="cpu") as index:
            write_bundle(index.model.folder, output)
    say(f"Wrote {output}.")


def register(app: typer.Typer) -> None:
    app.command()(demo)
    app.command()(bundle)
    app.command()(doctor)
