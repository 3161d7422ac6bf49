"""What a search returns."""

import os
from collections.abc import Iterable
from contextlib import closing
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from sketchtex_rt._core import SketchtexError

if TYPE_CHECKING:
    from sketchtex_rt.arrays import Pixels
    from sketchtex_rt.query import Kind, Query


@dataclass(frozen=True)
class Item:
    """An image in an index: a file of its folder, or one that was added under a key."""

    id: int
    path: Path | None  # None if it was added
    _: KW_ONLY
    key: str | None = None  # the caller's own id; None for a file
    tags: tuple[str, ...] = ()
    sha256: str = ""  # of its content
    group: int = 0  # shared by the maps of one material, and by exact copies
    group_size: int = 1
    index: Path = field(default=Path(), repr=False, compare=False)

    @property
    def name(self) -> str:
        """For a caption."""
        return self.path.name if self.path else self.key or ""

    @property
    def label(self) -> str:
        """Its path, as it opens from here, or its key."""
        return shown_path(self.path) if self.path else self.name

    def picture(self, least_side: int = 256) -> "Pixels":
        """Upright pixels, from its file or from the small copy that an added item keeps."""
        from sketchtex_rt.image.decode import decode
        from sketchtex_rt.index.catalogue import Catalogue

        if self.path:
            return decode(self.path, least_side)
        with closing(Catalogue(self.index)) as catalogue, catalogue.reading():
            content = catalogue.picture(self.id)
        if content is None:
            raise SketchtexError(f"'{self.key}' has left the index.")
        return decode(content, least_side, self.name)

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "path": self.path and shown_path(self.path),
            "key": self.key,
            "tags": list(self.tags),
            "group_size": self.group_size,
        }


@dataclass(frozen=True)
class Hit(Item):
    score: float  # from 0 to 1
    layers: tuple[float, ...]  # the mean cosine in each of the model's layers
    # The region that matched: left, top, right and bottom, as shares of the upright image.
    box: tuple[float, ...]
    angle: float  # how far the query was turned to match, in degrees clockwise

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {
            "score": round(self.score, 6),
            "layers": [round(cosine, 6) for cosine in self.layers],
            "box": [round(edge, 4) for edge in self.box],
            "angle": self.angle,
        }


class Hits(list[Hit]):
    """One query's hits, best first."""

    def __init__(self, hits: Iterable[Hit], query: "Query", kind: "Kind") -> None:
        super().__init__(hits)
        self.query = query
        self.kind = kind  # what its first part was taken for

    @overload
    def __getitem__(self, at: SupportsIndex) -> Hit: ...
    @overload
    def __getitem__(self, at: slice) -> "Hits": ...
    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        return Hits(found, self.query, self.kind) if isinstance(at, slice) else found

    def _repr_png_(self) -> bytes:
        from sketchtex_rt.sheet import notebook_png

        return notebook_png(self.query, self)


def shown_path(path: Path) -> str:
    """Relative if it lies under the working directory, and else absolute."""
    return str(path).removeprefix(os.path.join(os.getcwd(), ""))  # noqa: PTH109, PTH118
