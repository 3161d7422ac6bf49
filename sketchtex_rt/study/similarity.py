"""A matrix of similarities, and its CSV."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.arrays import Doubles
from sketchtex_rt.study.names import Names, folded
from sketchtex_rt.study.tables import Row, name_in, number_in, read_rows, write_table

MAX_ITEMS = 5_000


@dataclass(frozen=True)
class Similarity:
    names: Sequence[str]
    values: Doubles  # symmetric, from 0 to 1; NaN where unknown
    named: bool = True  # if not, `names` only counts the rows

    def write(self, path: Path, corner: str = "item") -> None:
        write_table(path, [corner, *self.names], [self.names], self.values)


def _is_value(cell: str) -> bool:
    value = number_in(cell)
    return value is not None and not (value < 0 or value > 1 + 1e-6)


def _split_names(rows: list[Row], path: Path) -> tuple[list[str], list[str], list[Row]]:
    """The names across the top and down the side, either of which may be absent, and the rest."""
    width = len(rows[0][1])
    while len(rows) >= width and not all(map(_is_value, first := rows[0][1])):
        if first.count("") < 2 and (first[-1] or len(rows) == width):
            break
        rows = rows[1:]  # a title in several cells
    top, side = rows[0][1], [cells[0] for _, cells in rows]
    across, down = (not all(map(_is_value, names)) for names in (top, side))
    # Then the text in the corner is a spoilt value.
    fractions = all(map(_is_value, top[1:])) and any(0 < (number_in(c) or 0) < 1 for c in top[1:])
    if (
        len(rows) == width
        and across
        and not fractions
        and (not top[0] or number_in(top[0]) is None)
    ):
        # R writes no cell for the corner.
        top = top[1:] if top[-1] else top[:-1]
        return top, side[1:], [(line, cells[1:]) for line, cells in rows[1:]]
    if len(rows) == width:
        return [], [], rows
    if len(rows) == width + 1 and across and all(top) and _is_value(side[-2]):
        return top, [], rows[1:]
    if len(rows) == width - 1 and down and all(map(_is_value, top[1:])):
        return [], side, [(line, cells[1:]) for line, cells in rows]
    raise SketchtexError(
        f"{path} has {len(rows):,} rows and {width:,} columns, but a matrix is square, with each "
        "item once across the top and once down the side."
    )


def _values(rows: list[Row], path: Path) -> Doubles:
    @lru_cache(1 << 16)
    def value(cell: str) -> float | None:
        return number_in(cell) if _is_value(cell) else -1

    values = np.array([np.array(list(map(value, cells)), float) for _, cells in rows])
    for row, column in np.argwhere(values < 0)[:1]:
        line, cells = rows[row]
        raise SketchtexError(
            f"Line {line} of {path}: '{cells[column]}' is not a similarity from 0 to 1."
        )
    return values.clip(max=1)


def read_similarity(
    path: Path, images: Sequence[str] | None = None, megabytes: int = 400
) -> Similarity:
    """An empty cell is unknown, and the two triangles are averaged.

    With `images`, the names become those of the images that they refer to.
    """
    table = read_rows(path, megabytes)
    top, side, rows = _split_names(table, path)
    top, side = list(map(name_in, top)), list(map(name_in, side))
    if images is not None:
        if not top and not side:
            raise SketchtexError(f"{path} names no images; put their names across its top.")
        find, header = Names(images).find, f"Line {table[-len(rows) - bool(top)][0]} of {path}"
        top = [find(name, header) for name in top]
        side = [find(name, f"Line {rows[at][0]} of {path}") for at, name in enumerate(side)]
    if {*top} != {*side}:
        spelling = {folded(name): name for name in side}
        top = [spelling.get(folded(name), name) for name in top]
    names, values = side or top, _values(rows, path)
    odd = [name for name, count in Counter(names).items() if count > 1]
    if odd := odd or sorted(set(names) ^ set(top or names)):
        raise SketchtexError(
            f"{path} must name each item once across the top and once down the side; see "
            f"'{odd[0]}'."
        )
    if top and side:
        columns = {name: column for column, name in enumerate(top)}
        values = values[:, [columns[name] for name in side]]
    values = np.where(np.isnan(values), values.T, values)  # One triangle is enough.
    if (np.diag(values) < np.nan_to_num(values).max(axis=1) / 2).any():
        raise SketchtexError(
            f"{path} has low values on its diagonal; give similarities, not distances."
        )
    np.fill_diagonal(values, 1)
    numbers = [str(row + 1) for row in range(len(values))]
    return Similarity(names or numbers, (values + values.T) / 2, bool(names))
