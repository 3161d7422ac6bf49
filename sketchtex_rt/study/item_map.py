"""The items, laid out on the first two dimensions of their space."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from sketchtex_rt.arrays import Doubles
from sketchtex_rt.image.decode import decode
from sketchtex_rt.image.regions import centre_crop
from sketchtex_rt.study.figures import ACCENT, FAINT, MOST_LABELS, drawing, short
from sketchtex_rt.threads import stream_map

MOST_THUMBNAILS = 800
_PIXELS = 2100


def _free_cells(
    points: Doubles, columns: int, rows: int, beside: bool = False
) -> NDArray[np.int64]:
    """A grid cell for each point, with the least movement in all. Points are in cell units."""
    cells = np.mgrid[:columns, :rows].reshape(2, -1).T
    costs = cdist(points, cells + 0.5, "sqeuclidean")
    if beside:
        costs[:, costs.argmin(axis=1)] += costs.max()
    return cells[linear_sum_assignment(costs)[1]]


def _frame(points: Doubles) -> tuple[Doubles, Doubles]:
    """The lower left corner and the size of a view with room around the points."""
    span = np.ptp(points, axis=0)
    size = np.maximum(span, span.max() / 3) + 0.24 * span.max()
    return points.min(axis=0) - (size - span) / 2, size


def _paste_thumbnails(axes: Axes, points: Doubles, images: Sequence[Path]) -> None:
    corner, size = _frame(points)
    chosen = np.linspace(0, len(points) - 1, min(len(points), MOST_THUMBNAILS)).astype(int)
    cell = np.sqrt(size.prod() / max(60, 3 * len(chosen)))
    columns, rows = (size // cell).astype(int)
    corner = corner + size % cell / 2
    side = _PIXELS // max(columns, rows)
    mosaic = np.full((rows * side, columns * side, 3), 255, np.uint8)
    tiles = stream_map(lambda number: centre_crop(decode(images[number], side), side - 2), chosen)
    cells = _free_cells((points[chosen] - corner) / cell, columns, rows)
    for (column, row), tile in zip(cells, tiles, strict=True):
        top, left = (rows - 1 - row) * side + 1, column * side + 1
        mosaic[top : top + side - 2, left : left + side - 2] = tile
    extent = (corner[0], corner[0] + columns * cell, corner[1], corner[1] + rows * cell)
    axes.imshow(mosaic, extent=extent, interpolation="nearest")


def _write_names(axes: Axes, points: Doubles, names: Sequence[str]) -> None:
    corner, size = _frame(points)
    names = list(map(short, names))
    grid = np.array([110 // (max(map(len, names)) + 3), 40]) * size // size.max()
    grid = np.maximum(grid, (3, len(names) // 2)).astype(int)
    cells = _free_cells((points - corner) / size * grid, grid[0], grid[1], beside=True)
    line = {"arrowstyle": "-", "color": FAINT, "linewidth": 0.6}
    for name, point, place in zip(names, points, corner + (cells + 0.5) / grid * size, strict=True):
        axes.annotate(name, point, place, ha="center", va="center", size=8, arrowprops=line)


def draw_map(
    coordinates: Doubles, names: Sequence[str], images: Sequence[Path] | None, path: Path
) -> None:
    """Thumbnails if there are `images`; or else dots, with their names if they are few."""
    points = np.pad(coordinates, ((0, 0), (0, 1)))[:, :2]
    corner, size = _frame(points)
    title = "The perceptual space"
    if images:
        some = f"{MOST_THUMBNAILS} of the " if len(images) > MOST_THUMBNAILS else ""
        title += f": {some}images, moved just enough not to overlap"
    width, height = size / size.max() * (14 if images and len(images) > 40 else 8) + (0.7, 0.9)
    with drawing(path, title, (width, height)) as axes:
        if images:
            _paste_thumbnails(axes, points, images)
        else:
            axes.scatter(points[:, 0], points[:, 1], 22, ACCENT, alpha=0.6, linewidths=0, zorder=4)
            if len(names) <= MOST_LABELS:
                _write_names(axes, points, names)
        limits = np.array([corner, corner + size]).T
        axes.set(xlabel="dimension 1", ylabel="dimension 2", xlim=limits[0], ylim=limits[1])
        axes.set_aspect("equal")
