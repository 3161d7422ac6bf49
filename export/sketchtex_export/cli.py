"""The `sketchtex-train` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sketchtex_rt import SketchtexError
from sketchtex_rt.cli.console import Device, new_app, run, say
from sketchtex_rt.extras import require_extra

if TYPE_CHECKING:
    from sketchtex_export.recipes import Recipe

app = new_app("Export and train sketchtex models.")
AlexNetWeights = Annotated[
    Path | None,
    typer.Option("--weights", metavar="FILE", help="AlexNet's state dict, instead of a download."),
]
Sketches = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Drawings named after the photos, as `study scan` writes."),
]


@app.callback()
def _require_extra() -> None:
    require_extra(
        "train", "torch", "torchvision", "onnxscript", "skimage", "safetensors", "sklearn"
    )


def _recipe(name: str) -> "Recipe":
    from sketchtex_export.recipes import RECIPES

    if name not in RECIPES:
        raise SketchtexError(f"There is no model '{name}'; choose from {', '.join(RECIPES)}.")
    return RECIPES[name]


@app.command()
def export(
    model: Annotated[str, typer.Argument(help="alexnet, default, open or large.")],
    weights: AlexNetWeights = None,
    output: Annotated[
        Path | None, typer.Option("-o", metavar="DIR", help="By default, where --model finds it.")
    ] = None,
) -> None:
    """Export a shipped model to ONNX. `alexnet` needs this once before its first use."""
    from sketchtex_export.shipping import export_model
    from sketchtex_rt.model.locate import exported_folder

    if weights and model != "alexnet":
        raise SketchtexError("--weights is for alexnet; for other trunks, set SKETCHTEX_WEIGHTS.")
    export_model(_recipe(model), output or exported_folder(model), weights)
    say(f"Exported. Use it with: --model {output or model}")


@app.command()
def fit(
    folder: Annotated[
        Path,
        typer.Argument(help="A subfolder per class; or photo/ and sketch/; or a table's images."),
    ],
    output: Annotated[Path, typer.Option("-o", metavar="DIR", help="The model folder to write.")],
    model: Annotated[
        str, typer.Option(metavar="NAME|DIR", help="The model to start from.")
    ] = "default",
    matrix: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Similarities between the images.")
    ] = None,
    triplets: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Rows of reference, closer, farther.")
    ] = None,
    sketches: Sketches = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    device: Device = "auto",
) -> None:
    """Fit a head and SimNet to your own images. It needs no sketches."""
    from sketchtex_export.fitting import fit_folder

    fit_folder(folder, output, model, matrix, triplets, seed, device, sketches)
    say(f"Fitted. Use it with: sketchtex index FOLDER --model {output}")


@app.command()
def baselines(
    folder: Annotated[Path, typer.Argument(help="A subfolder per class; or photo/ and sketch/.")],
    output: Annotated[Path, typer.Option("-o", metavar="DIR", help="Where to write the tables.")],
    test: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Test on these; by default, on half of each class."),
    ] = None,
    sketches: Sketches = None,
    matrix: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Similarities to train on, not classes.")
    ] = None,
    queries: Annotated[
        Path | None, typer.Option(metavar="DIR", help="More test sketches, in folders by class.")
    ] = None,
    relevant: Annotated[
        Path | None, typer.Option(metavar="MAP.json", help="Which classes answer those sketches.")
    ] = None,
    model: Annotated[
        str, typer.Option(metavar="NAME|DIR", help="The model for the last column.")
    ] = "default",
    weights: AlexNetWeights = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Compare the first paper's methods, and a model of ours, in the paper's four tables."""
    from sketchtex_export.baselines.report import write_baselines

    tables = write_baselines(
        folder,
        output,
        test=test,
        sketches=sketches,
        matrix=matrix,
        queries=queries,
        relevant=relevant,
        model=model,
        weights=weights,
        seed=seed,
    )
    print(tables, end="")
    say(f"Wrote {output / 'tables.md'}, and a CSV for each table.")


@app.command()
def ship(
    data: Annotated[Path, typer.Argument(help="The public data; see docs/training.md.")],
    output: Annotated[Path, typer.Option("-o", metavar="DIR", help="A folder for each goes here.")],
    only: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Just this model.")] = None,
    weights: AlexNetWeights = None,
) -> None:
    """Rebuild the shipped models and their cards."""
    from sketchtex_export import shipping
    from sketchtex_export.pseudo_sketch_model import NAME as PSEUDO_SKETCH
    from sketchtex_export.recipes import RECIPES

    names = only or [*RECIPES, PSEUDO_SKETCH]
    for recipe in [_recipe(name) for name in names if name != PSEUDO_SKETCH]:
        shipping.ship(recipe, data, output / recipe.name, weights)
    if PSEUDO_SKETCH in names:
        shipping.ship_pseudo_sketch(output / PSEUDO_SKETCH)


def main() -> None:
    run(app)
