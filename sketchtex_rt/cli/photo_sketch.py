"""`sketchtex saliency` and `sketchtex sketch`."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.cli.console import AsJson, say, show
from sketchtex_rt.photo_sketch.methods import SALIENCY_METHODS, SKETCH_METHODS, check_method
from sketchtex_rt.progress import progress_bar


def _write(
    photos: Sequence[Path], output: Path, method: str, kinds: Sequence[str], as_json: bool
) -> None:
    from sketchtex_rt.photo_sketch.folders import convert, plan

    jobs, written = plan(photos, output, kinds), 0
    with progress_bar("Converting") as report:
        for done, (job, failure) in enumerate(zip(jobs, convert(jobs, method), strict=True), 1):
            if failure:
                say(f"Skipped {job.photo}: {failure}.")
            elif job.renamed:
                say(f"{job.photo} gives {job.outputs[kinds[0]]}, since its own name is taken.")
            if as_json:
                result = {"skipped": failure} if failure else job.outputs
                print(json.dumps({"image": job.photo, **result}, default=str))
            written += not failure
            if len(jobs) > 1:
                report(done, len(jobs))
    if not written:
        raise SketchtexError("No image could be read.")
    if not as_json:
        show(f"{written:,} converted into {output}, {len(jobs) - written:,} skipped.")


def _command(kind: str, methods: Sequence[str]) -> Callable[..., None]:
    def command(
        photos: Annotated[
            list[Path], typer.Argument(help="Images, or folders of them; subfolders are mirrored.")
        ],
        output: Annotated[
            Path, typer.Option("-o", "--output", metavar="DIR", help="STEM.png goes here.")
        ],
        method: Annotated[
            str,
            typer.Option(
                metavar="NAME", help=f"{', '.join(methods)}. deep is the best, and the slowest."
            ),
        ] = "markov",
        mask: Annotated[bool, typer.Option("--mask", help="Also STEM-mask.png.")] = False,
        cutout: Annotated[
            bool, typer.Option("--cutout", help="Also STEM-cutout.png, with no background.")
        ] = False,
        svg: Annotated[bool, typer.Option("--svg", help="Also STEM.svg, of the lines.")] = False,
        stages: Annotated[
            bool, typer.Option("--stages", help="Also STEM-stages.png, of every step.")
        ] = False,
        as_json: AsJson = False,
    ) -> None:
        check_method(method, methods)
        wanted = {kind: True, "mask": mask, "cutout": cutout, "svg": svg, "stages": stages}
        _write(photos, output, method, [name for name, on in wanted.items() if on], as_json)

    return command


def register(app: typer.Typer) -> None:
    for name, methods, summary in (
        ("saliency", SALIENCY_METHODS, "Write a grey map of where each photo's subject is."),
        ("sketch", SKETCH_METHODS, "Write a line drawing of each photo's subject."),
    ):
        app.command(name, help=summary)(_command(name, methods))
