"""Similarity matrices and triplets, from CSV."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from sketchtex_export.training.dataset import Judgements
from sketchtex_rt import SketchtexError
from sketchtex_rt.image.decode import read_source

Row = tuple[int, list[str]]  # with its line number
_TRIPLET_COLUMNS = ("reference", "closer", "farther")


def read_rows(path: Path) -> list[Row]:
    """The table itself: no empty rows or columns, and no title or footnote in one cell."""
    try:
        text = read_source(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise SketchtexError(f"{path} is not UTF-8 text; save it as CSV UTF-8.") from error
    delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in text.splitlines()))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise SketchtexError(f"Cannot read line {reader.line_num} of {path}: {error}.") from error
    rows = [row for row in rows if any(row[1])]
    wide = [number for number, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1]
    if not wide:
        raise SketchtexError(f"{path} holds no table; separate its columns by commas.")
    rows = rows[wide[0] : wide[-1] + 1]
    filled = sorted({column for _, cells in rows for column, cell in enumerate(cells) if cell})
    return [(line, [cells[c] if c < len(cells) else "" for c in filled]) for line, cells in rows]


class _Names:
    """Finds an image by its path, its file name, or that without its suffix, in any case."""

    def __init__(self, items: Sequence[str], table: Path) -> None:
        self._items, self._table = set(items), table
        self._matches: dict[str, set[str]] = {}
        for item in items:
            path = PurePosixPath(item.casefold())
            for alias in (str(path), str(path.with_suffix("")), path.name, path.stem):
                self._matches.setdefault(alias, set()).add(item)

    def find(self, name: str, line: int) -> str:
        name = name.replace("\\", "/")
        found = {name} if name in self._items else self._matches.get(name.casefold(), set())
        if len(found) != 1:
            problem = (
                "names several images; give its path" if found else "is no image of the folder"
            )
            raise SketchtexError(f"Line {line} of {self._table}: '{name}' {problem}.")
        return next(iter(found))


def _similarity(cell: str, line: int, path: Path) -> float:
    if cell.casefold() in ("", "na", "n/a", "nan"):
        return np.nan
    try:
        value = float(cell.replace(",", ".").removesuffix("%")) / (100 if cell[-1] == "%" else 1)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise SketchtexError(f"Line {line} of {path}: '{cell}' is not a similarity from 0 to 1.")
    return value


def read_matrix(path: Path, items: Sequence[str]) -> Judgements:
    """The header row and the first column name the images. An empty cell is unknown."""
    (header_line, header), *rows = read_rows(path)
    names = _Names(items, path)
    labels = [names.find(name, header_line) for name in header[1:]]
    row_labels = [names.find(cells[0], line) for line, cells in rows]
    if sorted(row_labels) != sorted(set(labels)) or len(labels) != len(row_labels):
        raise SketchtexError(
            f"{path} must name each image once across the top and once down the side."
        )
    values = np.array(
        [[_similarity(cell, line, path) for cell in cells[1:]] for line, cells in rows], np.float32
    )
    matrix = values[np.argsort(row_labels)][:, np.argsort(labels)]
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)  # One triangle is enough.
    if (np.diag(matrix) < np.nanmax(np.nan_to_num(matrix), axis=1) / 2).any():
        raise SketchtexError(
            f"{path} has low values on its diagonal; give similarities, not distances."
        )
    np.fill_diagonal(matrix, 1)
    return Judgements(sorted(labels), (matrix + matrix.T) / 2)


def read_triplets(path: Path, items: Sequence[str]) -> Judgements:
    """A pair's similarity is then the share of its comparisons in which it was the closer."""
    (_, header), *rows = read_rows(path)
    header = [cell.casefold() for cell in header]
    if any(header.count(column) != 1 for column in _TRIPLET_COLUMNS) or not rows:
        raise SketchtexError(
            f"{path} needs the header {','.join(_TRIPLET_COLUMNS)}, and rows below it."
        )
    names, columns = _Names(items, path), [header.index(column) for column in _TRIPLET_COLUMNS]
    named = [[names.find(cells[column], line) for column in columns] for line, cells in rows]
    for (line, _), (_, closer, farther) in zip(rows, named, strict=True):
        if closer == farther:
            raise SketchtexError(f"Line {line} of {path} has {closer} as both closer and farther.")
    labels, numbers = np.unique(named, return_inverse=True)
    triplets = numbers.reshape(-1, 3)
    wins, losses = np.zeros((2, len(labels), len(labels)), np.float32)
    for counts, column in ((wins, 1), (losses, 2)):
        np.add.at(counts, (triplets[:, 0], triplets[:, column]), 1)
        counts += counts.T.copy()
    with np.errstate(invalid="ignore"):
        matrix = wins / (wins + losses)
    np.fill_diagonal(matrix, 1)
    return Judgements(labels.tolist(), matrix, triplets)
