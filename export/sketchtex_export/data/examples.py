"""Training examples, and the named collections that they come in."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from sketchtex_rt.arrays import Pixels
from sketchtex_rt.files import sha256_of
from sketchtex_rt.image.decode import decode
from sketchtex_rt.model.views import QUERY_SIDE


@dataclass(frozen=True)
class Example:
    label: str  # its class
    make: Callable[[Generator], Pixels]
    item: str = ""  # the very photo that it is or depicts, if any


@dataclass(frozen=True)
class Collection:
    """All sketches or all photos. `identity` changes with the files that it reads."""

    name: str
    is_sketch: bool
    examples: Sequence[Example]
    identity: str
    seed: int = 0

    def picture(self, number: int) -> Pixels:
        name = int.from_bytes(hashlib.sha256(self.name.encode()).digest()[:4])
        return self.examples[number].make(np.random.default_rng([self.seed, name, number]))


def identity_of(*files: Path) -> str:
    return hashlib.sha256("".join(map(sha256_of, files)).encode()).hexdigest()


def from_files(name: str, is_sketch: bool, files: Sequence[tuple[Path, str, str]]) -> Collection:
    """Each file comes with its label and its item."""

    def read(path: Path, _: Generator) -> Pixels:
        return decode(path, QUERY_SIDE if is_sketch else 256)

    examples = [Example(label, partial(read, path), item) for path, label, item in files]
    return Collection(name, is_sketch, examples, identity_of(*(path for path, _, _ in files)))
