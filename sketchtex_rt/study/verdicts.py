"""Judges' answers to whether each sketch shows its texture."""

from collections import Counter
from pathlib import Path

import numpy as np
from filelock import FileLock
from pydantic import Field

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.files import sha256_of
from sketchtex_rt.study.json_files import Stored, files_in, person_file, person_name
from sketchtex_rt.study.names import by_stem, depicted, image_names
from sketchtex_rt.study.tables import write_table

JUDGES = "judges"


class Verdicts(Stored):
    judge: str
    # By the SHA-256 of the sketch's file: a name passes to a new scan once its file is deleted.
    answers: dict[str, bool] = Field(default_factory=dict)


def _tally(sketches: Path) -> Counter[tuple[str, bool]]:
    judges = map(Verdicts.read, files_in(sketches / JUDGES))
    return Counter(answer for verdicts in judges for answer in verdicts.answers.items())


def rejected(sketches: Path, files: list[Path]) -> set[Path]:
    """Those of the folder's files to which any judge said no."""
    tally = _tally(sketches)
    return {path for path in files if tally and tally[sha256_of(path), False]}


class Check:
    """The sketches of a folder, each with the image that it depicts."""

    def __init__(self, sketches: Path, images: Path) -> None:
        self.folder, self.sketches = sketches, image_names(sketches)
        photos = by_stem(image_names(images), images)
        self.textures = [depicted(sketch, photos) or "" for sketch in self.sketches]
        if "" in self.textures:
            stray = sketches / self.sketches[self.textures.index("")]
            raise SketchtexError(f"{stray} depicts no image; name it after one in {images}.")
        self.images = images
        self.hashes = [sha256_of(sketches / name) for name in self.sketches]
        (sketches / JUDGES).mkdir(exist_ok=True)
        self._lock = FileLock(sketches / JUDGES / ".lock")

    def open(self, judge: str) -> Verdicts:
        path = person_file(self.folder / JUDGES, judge)
        return Verdicts.read(path) if path.exists() else Verdicts(judge=person_name(judge))

    def answer(self, judge: str, sha256: str, agrees: bool) -> None:
        """Returns once the answer is on disk, and counted in verdicts.csv."""
        if sha256 not in self.hashes:
            raise SketchtexError("That sketch is no longer in the folder; reload the page.")
        with self._lock:
            verdicts = self.open(judge)
            verdicts.answers[sha256] = agrees
            verdicts.write(person_file(self.folder / JUDGES, judge))
            tally = _tally(self.folder)
            counts = np.array([(tally[own, True], tally[own, False]) for own in self.hashes])
            header, names = ["sketch", "texture", "yes", "no"], [self.sketches, self.textures]
            write_table(self.folder / "verdicts.csv", header, names, counts)
