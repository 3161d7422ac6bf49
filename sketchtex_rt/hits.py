"""What a search returns."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Hit:
    id: int
    path: Path
    score: float  # from 0 to 1
    layers: tuple[float, ...]  # the mean cosine in each of the model's layers
    # The region that matched: left, top, right and bottom, as shares of the upright image.
    box: tuple[float, ...]
    angle: float  # how far the query was turned to match, in degrees clockwise

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "path": shown_path(self.path),
            "score": round(self.score, 6),
            "layers": [round(cosine, 6) for cosine in self.layers],
            "box": [round(edge, 4) for edge in self.box],
            "angle": self.angle,
        }


def shown_path(path: Path) -> str:
    """Relative if it lies under the working directory, and else absolute."""
    return str(path).removeprefix(os.path.join(Path.cwd(), ""))  # noqa: PTH118
