"""What requests may say. No field holds a path: an image is bytes or a stored id."""

import base64
import hashlib
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from sketchtex_rt.query import Kind
from sketchtex_rt.service.limits import MAX_BATCH, MAX_OFFSET, MAX_PAGE, MAX_PARTS

MAX_ID = 2**53  # the largest that JavaScript holds exactly


@dataclass(frozen=True)
class Upload:
    content: bytes
    name: str | None = None  # only to be shown


def _file(value: object) -> Upload:
    if isinstance(value, list):
        raise ValueError("it takes one file; the route that ends in /batch takes several")
    if not isinstance(value, Upload):
        raise ValueError("it must be a file, not text; with curl, put @ before the file's name")
    return value


def _base64(value: object) -> Upload:
    if isinstance(value, Upload):
        return value
    try:  # A browser's data: URL has its base64 after a comma.
        return Upload(base64.b64decode("".join(str(value).split(",")[-1].split()), validate=True))
    except ValueError:
        raise ValueError("it must be an image file's bytes in base64") from None


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


File = Annotated[
    Upload, PlainValidator(_file), WithJsonSchema({"type": "string", "format": "binary"})
]
Base64 = Annotated[
    Upload, PlainValidator(_base64), WithJsonSchema({"type": "string", "format": "byte"})
]
Id = Annotated[int, Field(ge=0, le=MAX_ID)]
Share = Annotated[float, Field(ge=0, le=1)]
Box = tuple[Share, Share, Share, Share]
Text = Annotated[str, Field(min_length=1, max_length=1024)]
Tags = Annotated[list[Text], BeforeValidator(_listed), Field(max_length=64)]
Points = list[list[tuple[FiniteFloat, FiniteFloat]]]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    def _needs_one_of(self, *fields: str) -> Self:
        if sum(getattr(self, field) is not None for field in fields) != 1:
            raise ValueError(f"give exactly one of {', '.join(fields)}")
        return self


class Part(Body):
    """One of `strokes`, `image`, `id` and `key`."""

    strokes: Points | None = None
    """Lists of [x, y] points, in any unit, with y downwards."""
    image: Base64 | None = None
    """A sketch or a photo: its file's bytes in base64."""
    id: Id | None = None
    """A stored image, by the id that hits carry."""
    key: Text | None = None
    """A stored image, by the key that it was added under."""
    box: Box | None = None
    """With `id` or `key`: the region that a hit reported."""
    weight: Annotated[float, Field(ge=-1000, le=1000)] = 1
    """Below zero means less like this."""
    kind: Kind | None = None
    """Overrides the request's `kind`."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.box is not None and self.id is None and self.key is None:
            raise ValueError("a box needs id or key; crop other pictures before sending them")
        return self._needs_one_of("strokes", "image", "id", "key")


Parts = Annotated[
    list[Part],
    Field(min_length=1, max_length=MAX_PARTS),
    BeforeValidator(_listed, json_schema_input_type=Part | list[Part]),
]
_ZIGZAG: Any = {"strokes": [[[0, 0], [1, 1], [2, 0], [3, 1], [4, 0], [5, 1], [6, 0]]]}


class Options(Body):
    k: Annotated[int, Field(ge=1, le=MAX_PAGE)] = 20
    """How many hits."""
    kind: Kind = "auto"
    """Whether an image is a sketch or a photo."""
    colour: Text | None = Field(None, validation_alias=AliasChoices("colour", "color"))
    """Favour this colour: a CSS name, or #rrggbb."""
    path: Text | None = None
    """Only indexed names in this subfolder, or that match a pattern such as `*wood*`."""
    tags: Tags = Field(default_factory=list)
    """Only images with all of these."""
    any_angle: bool = False
    """Also try the query turned."""
    min_score: Share | None = None
    """Drop hits below this."""
    exact: bool = False
    """Score every image in full, with no shortlist."""
    grouped: bool = True
    """One hit for exact copies, and for the maps of one material."""


class Paged(Options):
    offset: Annotated[int, Field(ge=0, le=MAX_OFFSET)] = 0
    """How many of the best hits to leave out."""


class Search(Paged):
    query: Parts = Field(examples=[_ZIGZAG])
    """One part, or a list of parts to blend."""


class SearchForm(Paged):
    query: File
    """A sketch, a photo, or strokes as JSON."""


class Batch(Options):
    queries: list[Parts] = Field(min_length=1, max_length=MAX_BATCH, examples=[[_ZIGZAG]])
    """Each is one part, or a list of parts to blend."""


class BatchForm(Options):
    query: Annotated[list[File], BeforeValidator(_listed), Field(max_length=MAX_BATCH)]
    """Give this field once for each query."""


class Explain(Body):
    query: Parts = Field(examples=[_ZIGZAG])
    id: Id = Field(examples=[1])
    """The hit's id."""
    box: Box | None = None
    """The hit's box."""
    angle: Annotated[float, Field(ge=0, lt=360)] = 0
    """The hit's angle."""
    kind: Kind = "auto"
    """As in the search."""
    any_angle: bool = False
    """As in the search."""


class Addition(Body):
    image: Base64
    key: Text | None = None
    """Your own id for it; the same key again replaces it. By default, a hash of the file."""
    tags: Tags = Field(default_factory=list)

    def entry(self) -> tuple[str, bytes, list[str]]:
        content = self.image.content
        return self.key or hashlib.sha256(content).hexdigest()[:32], content, self.tags


class AdditionForm(Addition):
    image: File


class Additions(Body):
    images: list[Addition] = Field(min_length=1, max_length=MAX_BATCH)


class Picture(Body):
    """One of `image` and `id`."""

    image: Base64 | None = None
    id: Id | None = Field(None, examples=[1])
    """A stored image."""
    max_side: Annotated[int, Field(ge=16, le=4096)] = 1024
    """The reply is no larger than this."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        return self._needs_one_of("image", "id")


class PictureForm(Picture):
    image: File
