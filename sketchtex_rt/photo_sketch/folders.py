"""Files and folders of photos in; a folder of results out, with nothing of the user's replaced."""

import io
import os
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.image.decode import MAX_PIXELS, UnreadableImageError, decode, read_file
from sketchtex_rt.index.folder import image_files
from sketchtex_rt.photo_sketch.subject import Subject
from sketchtex_rt.threads import stream_map

# Each result names its kind near its start. Only a file of the same kind is ever written over.
_MARK = "Made by sketchtex: "


def _stages(subject: Subject) -> Image.Image:
    from sketchtex_rt.photo_sketch.stages import picture_of_stages

    return picture_of_stages(subject)


# What follows the stem of each kind's file, and its content.
_KINDS: dict[str, tuple[str, Callable[[Subject], np.ndarray | Image.Image | str]]] = {
    "saliency": (".png", Subject.map),
    "sketch": (".png", Subject.sketch),
    "mask": ("-mask.png", lambda subject: subject.mask() * np.uint8(255)),
    "cutout": ("-cutout.png", Subject.cut_out),
    "svg": (".svg", Subject.svg),
    "stages": ("-stages.png", _stages),
}


@dataclass(frozen=True)
class Job:
    photo: Path
    outputs: dict[str, Path]  # by kind
    renamed: bool  # The photo's own stem was taken.


def _is_result(path: Path, kind: str = "") -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f"{_MARK}{kind}".encode() in file.read(200)


def _key(path: Path) -> str:
    """Equal for names that some file system takes for one."""
    return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()


def _photos(inputs: Sequence[Path], output: Path) -> dict[Path, Path]:
    """Each photo once, with its name relative to the folder that it was found in."""
    found: dict[Path, tuple[Path, Path]] = {}
    results = output.resolve()
    for given in inputs:
        if not given.exists():
            raise SketchtexError(f"{given} does not exist; check the path.")
        if not given.is_dir():
            found.setdefault(given.resolve(), (given, Path(given.name)))
            continue
        for path in image_files(given):
            real = path.resolve()
            if not (real.is_relative_to(results) and _is_result(real)):
                found.setdefault(real, (path, path.relative_to(given)))
    if not found:
        raise SketchtexError(f"{inputs[0]} holds only earlier results; give a folder of photos.")
    return dict(found.values())


def plan(inputs: Sequence[Path], output: Path, kinds: Sequence[str]) -> list[Job]:
    """Subfolders are mirrored. A stem that is taken gets a number."""
    if output.exists() and not output.is_dir():
        raise SketchtexError(f"{output} is a file; give -o a folder.")
    photos = _photos(inputs, output)
    taken = {_key(photo) for photo in photos}

    def claim(photo: Path, number: int) -> Job | None:
        name = photos[photo]
        stem = name.stem if number == 1 else f"{name.stem}-{number}"
        outputs = {kind: output / name.with_name(stem + _KINDS[kind][0]) for kind in kinds}
        keys = {_key(path) for path in outputs.values()}
        if keys & taken or any(
            os.path.lexists(path) and not _is_result(path, kind) for kind, path in outputs.items()
        ):
            return None
        taken.update(keys)
        return Job(photo, outputs, renamed=number > 1)

    # Own stems go first, so that no number displaces one.
    first = {photo: claim(photo, 1) for photo in photos}
    numbers: dict[Path, Iterator[int]] = {}

    def numbered(photo: Path) -> Job:
        unused = numbers.setdefault(photos[photo].with_suffix(""), count(2))
        return next(job for number in unused if (job := claim(photo, number)))

    return [job or numbered(photo) for photo, job in first.items()]


def _content(subject: Subject, kind: str) -> bytes:
    made = _KINDS[kind][1](subject)
    if isinstance(made, str):
        return made.replace("\n", f"\n<!-- {_MARK}{kind} -->\n", 1).encode()
    file, notes = io.BytesIO(), PngInfo()
    notes.add_text("Comment", _MARK + kind)
    picture = Image.fromarray(made) if isinstance(made, np.ndarray) else made
    picture.save(file, "PNG", pnginfo=notes, compress_level=1)
    return file.getvalue()


def convert(jobs: Sequence[Job], method: str) -> Iterator[str | None]:
    """Writes each job's files, and yields None, or why its photo cannot be read."""

    def run(job: Job) -> str | None:
        try:
            pixels = decode(read_file(job.photo), MAX_PIXELS)
        except UnreadableImageError as error:
            return error.reason
        except OSError as error:
            return (error.strerror or "it cannot be read").lower()
        subject = Subject(pixels, method, alone=len(jobs) == 1)
        for kind, path in job.outputs.items():
            content = _content(subject, kind)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)  # Writing in place would go through a link.
            path.write_bytes(content)
        return None

    return stream_map(run, jobs)
