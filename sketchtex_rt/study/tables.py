"""Users' CSV in, and ours out."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.files import replacing

Row = tuple[int, list[str]]  # with its line number

UNHEADED = "..."  # the column of whatever lies to the right of the last heading
_UNKNOWN = frozenset(("", "-", "na", "n/a", "#n/a", "nan", "null", "none"))
# What a spreadsheet would run as a formula, behind any apostrophes that already guard it.
_FORMULA = re.compile(r"'*\s*[=+\-@]")


def _rows(text: str) -> list[Row]:
    lines = re.sub(r'"[^"]*"', "", text[:1_000_000]).splitlines()
    # Commas count for less, since they are also decimal marks, and prose.
    counts = {
        mark: sum(mark in line for line in lines) / (1 + (mark == ",") / 2) for mark in "\t;,"
    }
    delimiter = max(counts, key=counts.__getitem__)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    stripped = lru_cache(1 << 16)(str.strip)  # Equal cells then share their memory.
    rows = [(reader.line_num, list(map(stripped, row))) for row in reader]
    if rows and any("\n" in cell and delimiter in cell for cell in rows[-1][1][-1:]):
        raise csv.Error("its last cell runs over several lines")
    return [row for row in rows if any(row[1])]


def read_rows(path: Path, megabytes: int) -> list[Row]:
    """The table itself: no empty rows or columns, and no title or footnote in one cell."""
    try:
        if path.stat().st_size > megabytes * 10**6:
            raise SketchtexError(f"{path} is over the limit of {megabytes:,} MB.")
        rows = _rows(path.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        raise SketchtexError(f"Cannot read {path}: {error.strerror}; check the path.") from error
    except UnicodeDecodeError as error:
        raise SketchtexError(f"{path} is not UTF-8 text; save it as CSV UTF-8.") from error
    except csv.Error as error:
        raise SketchtexError(f"Cannot read {path}: {error}; is a quote left open?") from error
    # A lone 1 is the tip of a triangular matrix.
    inside = [
        at
        for at, (_, cells) in enumerate(rows)
        if len(cells) - cells.count("") > 1 or number_in("".join(cells)) == 1
    ]
    if not inside:
        raise SketchtexError(f"{path} holds no table; separate its columns by commas.")
    rows = rows[inside[0] : inside[-1] + 1]
    width = max(len(cells) for _, cells in rows)
    for _, cells in rows:
        cells += [""] * (width - len(cells))
    filled = [column for column in range(width) if any(cells[column] for _, cells in rows)]
    if len(filled) == width:
        return rows
    return [(line, [cells[column] for column in filled]) for line, cells in rows]


def read_columns(
    path: Path, layouts: Sequence[Sequence[str]], megabytes: int
) -> tuple[list[int], dict[str, list[str]]]:
    """Line numbers, and columns by heading, from under the first header that fits a layout."""
    rows = read_rows(path, megabytes)

    def headings(cells: list[str]) -> list[str]:
        return [re.sub(r"[\W_]+", "_", cell.casefold()).strip("_") for cell in cells]

    for at, (_, cells) in enumerate(rows[:50]):
        header = headings(cells)
        if any(set(layout) <= set(header) for layout in layouts):
            # Files that were joined end to end repeat their header.
            body = [row for row in rows[at + 1 :] if row[1] != cells]
            break
    else:
        raise SketchtexError(f"{path} needs a header with the columns {','.join(layouts[0])}.")
    if not body:
        raise SketchtexError(f"{path} has no rows below its header.")
    if twice := [name for layout in layouts for name in layout if header.count(name) > 1]:
        raise SketchtexError(f"{path} has two columns named {twice[0]}; keep one.")
    columns = {
        name: [name_in(row[column]) for _, row in body] for column, name in enumerate(header)
    }
    headed = max(column for column, name in enumerate(header) if name) + 1
    columns[UNHEADED] = ["".join(row[headed:]) for _, row in body]
    return [line for line, _ in body], columns


def name_in(cell: str) -> str:
    """Without the apostrophe that `write_table` puts before a would-be formula."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def is_unknown(cell: str) -> bool:
    return cell.casefold() in _UNKNOWN


def number_in(cell: str) -> float | None:
    """With a decimal point or comma, or in percent. NaN if unknown; None if it is no number."""
    if is_unknown(cell):
        return math.nan
    try:
        value = float(cell.replace(",", ".").removesuffix("%"))
    except ValueError:
        return None
    return value / 100 if cell[-1] == "%" else value


def write_table(
    path: Path, header: Sequence[str], labels: Sequence[Sequence[str]], values: np.ndarray
) -> None:
    """Columns of text, then the columns of `values`. NaN leaves a cell empty."""

    def guarded(texts: Iterable[str]) -> list[str]:
        return [f"'{text}" if _FORMULA.match(text) else text for text in texts]

    # Unquoted, these would split a name wherever they are taken for the delimiter.
    quoted = any(";" in text or "\t" in text for text in chain(header, *labels))
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL if quoted else csv.QUOTE_MINIMAL)
        writer.writerow(guarded(header))
        for *texts, row in zip(*labels, values, strict=True):
            # A row of a matrix has few distinct values, and formatting is the slow part.
            distinct, places = np.unique(row, return_inverse=True)
            cells = ["" if math.isnan(value) else f"{value:.10g}" for value in distinct.tolist()]
            writer.writerow([*guarded(texts), *np.array(cells, object)[places]])
