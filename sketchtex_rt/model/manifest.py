"""A model folder: its manifest, and the graphs beside it."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sketchtex_rt._core import COLOUR_BINS, Layout, SketchStyle, SketchtexError
from sketchtex_rt.files import sha256_of
from sketchtex_rt.photo_sketch.methods import NATIVE_METHODS

FORMAT_VERSION = 2  # Format 1 lacks `tile_in_head`.
MANIFEST = "manifest.json"
TRUNK = "trunk.onnx"
TRUNK_INT8 = "trunk-int8.onnx"  # optional; for CPUs
HEAD = "head.onnx"  # optional
SIMNET = "simnet.onnx"
CARD = "README.md"
_DEFINING_FILES = (MANIFEST, TRUNK, TRUNK_INT8, HEAD, SIMNET)


@dataclass(frozen=True)
class Layer:
    name: str
    channels: int
    height: int = 1
    width: int = 1

    @property
    def positions(self) -> int:
        return self.height * self.width


@dataclass(frozen=True)
class Weights:
    """A file on the Hugging Face hub that the trunk's graph points into."""

    repository: str
    revision: str
    file: str
    sha256: str


@dataclass(frozen=True)
class Preparation:
    """How pictures become the encoder's input."""

    size: int
    pen: float  # stroke width, in input pixels
    # A sketch simpler than `tile_below` may be a motif drawn once, so it is also seen tiled.
    # That view's share of the query rises from 0 there to `tile_share` at two thirds of it.
    tile_below: float = 0.0
    tile_share: float = 0.0
    ink: int = 0  # grey levels
    paper: int = 255
    # The method that turns each photo into a line drawing first, if any.
    pseudo_sketch: str | None = None
    # The head predicts the tiled view from the page's features, and blends it in.
    tile_in_head: bool = False

    def __post_init__(self) -> None:
        if self.pseudo_sketch not in (None, *NATIVE_METHODS):
            raise ValueError(f"pseudo_sketch must be one of {', '.join(NATIVE_METHODS)}")

    @property
    def style(self) -> SketchStyle:
        return SketchStyle(self.size, self.pen, self.ink, self.paper)


@dataclass(frozen=True)
class Scoring:
    """How cosines become ranks."""

    sketch_weights: tuple[float, ...]  # a linear fit of SimNet, for the shortlist
    photo_weights: tuple[float, ...]  # the score itself, for photo queries; they sum to 1
    shortlist_factor: float
    expansion_rounds: int = 0  # times that a sketch is moved towards its best hits


@dataclass(frozen=True)
class Manifest:
    name: str
    layers: tuple[Layer, ...]
    sparse: bool  # codes are never negative, and a sketch's are mostly zero
    preparation: Preparation
    scoring: Scoring
    weights: Weights | None  # None if the trunk's graph holds its own

    def __post_init__(self) -> None:
        for weights in (self.scoring.sketch_weights, self.scoring.photo_weights):
            if len(weights) != len(self.layers) or not math.isfinite(sum(weights)):
                raise ValueError("it needs one finite weight for each layer")

    def layout(self) -> Layout:
        """Colour rides along as one more layer, which a search reads only when asked to."""
        shapes = [(layer.channels, layer.positions) for layer in self.layers]
        return Layout([*shapes, (COLOUR_BINS, 1)], self.sparse)

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        try:
            fields = json.loads(path.read_bytes())
            if not 1 <= (version := fields["format"]) <= FORMAT_VERSION:
                raise SketchtexError(
                    f"The model in {folder} has format {version}, and this release reads "
                    f"1 to {FORMAT_VERSION}; upgrade sketchtex."
                )
            return cls(
                fields["name"],
                tuple(Layer(**layer) for layer in fields["layers"]),
                fields["sparse"],
                Preparation(**fields["preparation"]),
                Scoring(**fields["scoring"]),
                fields["weights"] and Weights(**fields["weights"]),
            )
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SketchtexError(
                f"{path} is not a model's manifest ({type(error).__name__}: {error})."
            ) from error

    def write(self, folder: Path) -> None:
        """Settings that are off are left out, so that new ones change no fingerprint."""
        version = FORMAT_VERSION if self.preparation.tile_in_head else 1
        fields: dict[str, Any] = {"format": version, **asdict(self)}
        for setting in ("pseudo_sketch", "tile_in_head"):
            if not fields["preparation"][setting]:
                del fields["preparation"][setting]
        (folder / MANIFEST).write_text(json.dumps(fields, indent=1) + "\n")


def model_files(folder: Path) -> list[Path]:
    return [folder / name for name in _DEFINING_FILES if (folder / name).is_file()]


def fingerprint(folder: Path) -> str:
    """Equal for two folders only if they encode and score alike."""
    listing = "".join(f"{path.name} {sha256_of(path)}\n" for path in model_files(folder))
    return hashlib.sha256(listing.encode()).hexdigest()
