"""The shapes of replies, for the OpenAPI description."""

from pydantic import BaseModel, ConfigDict


class Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Image(Answer):
    id: int
    path: str | None
    """Its file on the server; null if it was added."""
    key: str | None = None
    """What it was added under."""
    tags: list[str] = []
    group_size: int = 1
    """How many copies or maps of one material it stands for."""


class Hit(Image):
    score: float
    """From 0 to 1."""
    layers: list[float]
    """The mean cosine in each of the model's layers."""
    box: list[float]
    """Left, top, right and bottom of the square that matched, as shares of the image."""
    angle: float
    """How far the query was turned to match, in degrees clockwise."""


class Result(Answer):
    query: str | None
    """The uploaded file's name."""
    kind: str
    """`sketch` or `photo`: what the query was taken for."""
    hits: list[Hit]


class Results(Answer):
    results: list[Result]


class Facts(Image):
    width: int | None
    height: int | None
    bytes: int | None


class Images(Answer):
    total: int
    images: list[Image]


class Folder(Answer):
    path: str
    images: int


class Folders(Answer):
    folders: list[Folder]


class LayerMap(Answer):
    name: str
    cosines: list[list[float]]
    """A cosine for each of the layer's positions, in rows."""


class Explanation(Answer):
    layers: list[LayerMap]


class Layer(Answer):
    name: str
    height: int
    width: int


class Progress(Answer):
    done: int
    total: int
    """Zero while that is not known."""


class Status(Answer):
    name: str
    images: int
    version: str
    """Changes with every update."""
    model: str
    layers: list[Layer]
    indexing: Progress | None
    problem: str | None
    """Why the index is not keeping up with its folder."""


class Health(Answer):
    status: str
