"""What `study matrix` and `study space` write."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.study import figures
from sketchtex_rt.study.matrix import Consensus, class_matrix, consensus
from sketchtex_rt.study.names import Names, image_names, natural_order
from sketchtex_rt.study.similarity import Similarity, read_similarity
from sketchtex_rt.study.sorts import Sorts, read_sorts
from sketchtex_rt.study.space import Space, isomap
from sketchtex_rt.study.tables import write_table

_log = logging.getLogger("sketchtex")


def _prepare(output: Path, source: Path, *tables: str) -> None:
    for path in (output / f"{name}.csv" for name in tables):
        if path.exists() and path.samefile(source):
            raise SketchtexError(f"The results would overwrite {source}; give -o another folder.")
    output.mkdir(parents=True, exist_ok=True)


def _read(source: Path) -> Sorts:
    if source.is_dir() or source.suffix == ".json":
        from sketchtex_rt.study.store import read_records

        return read_records(source)
    return read_sorts(source)


def _classes(sorts: Sorts, items: Sequence[str], images: Path | None) -> list[str] | None:
    """As stated, or else each image's folder."""
    paths = list(items)
    if images:
        find = Names(image_names(images)).find
        paths = [find(item, f"Among the items for {images}") for item in items]
    # Not every card with a slash in its label is a file.
    files = [PurePosixPath(path.replace("\\", "/")) for path in paths]
    folders = [file.parent.as_posix() if file.suffix else "." for file in files]
    classes = [sorts.classes.get(item, folder) for item, folder in zip(items, folders, strict=True)]
    return ["(none)" if name == "." else name for name in classes] if len({*classes}) > 1 else None


def report_matrix(source: Path, output: Path, images: Path | None = None) -> Consensus:
    """`source` is a CSV of sorts, or the records of `study run`."""
    sorts = _read(source)
    items = sorts.items()
    classes, found = _classes(sorts, items, images), consensus(sorts.sorts, items)
    _prepare(output, source, "similarity", "votes", "classes", "agreement", "observers")
    found.similarity.write(output / "similarity.csv")
    write_table(output / "votes.csv", ["item", *items], [items], found.votes)
    found.agreement.write(output / "agreement.csv", "observer")
    counts = [(len(sort.group_of), len(sort.between)) for sort in sorts.sorts]
    write_table(
        output / "observers.csv",
        ["observer", "items", "groups", "agreement_with_the_rest"],
        [found.agreement.names],
        np.column_stack([counts, found.with_the_rest]),
    )
    figures.heat_map(found.similarity, output / "similarity.png", "Items", classes=classes)
    figures.heat_map(found.agreement, output / "agreement.png", "Observers", "correlation")
    if classes:
        by_class = class_matrix(found.similarity, classes)
        by_class.write(output / "classes.csv", "class")
        figures.heat_map(by_class, output / "classes.png", "Classes", "mean similarity")
    return found


def _with_images(matrix: Path, images: Path) -> tuple[Similarity, list[Path]]:
    similarity, names = read_similarity(matrix), image_names(images)
    if similarity.named:
        find = Names(names).find
        return similarity, [images / find(name, str(matrix)) for name in similarity.names]
    if len(names) != len(similarity.names):
        raise SketchtexError(
            f"{matrix} has {len(similarity.names):,} rows and no names, but {images} has "
            f"{len(names):,} images; put their names across its top."
        )
    names.sort(key=natural_order)
    _log.info("%s has no names, so its rows are taken as %s, %s, and so on.", matrix, *names[:2])
    return replace(similarity, names=names), [images / name for name in names]


def report_space(
    matrix: Path,
    output: Path,
    epsilon: float | None = None,
    dimensions: int | None = None,
    images: Path | None = None,
) -> Space:
    """The coordinates go up to the knee, unless `dimensions` says otherwise."""
    from sketchtex_rt.study.item_map import draw_map

    similarity, files = _with_images(matrix, images) if images else (read_similarity(matrix), None)
    space = isomap(similarity, epsilon)
    curve = space.residual_variance
    if dimensions and dimensions > len(curve):
        raise SketchtexError(f"The space has {len(curve)} dimensions; ask for no more than that.")
    _prepare(output, matrix, "residual_variance", "coordinates")
    numbers = [str(dimension + 1) for dimension in range(len(curve))]
    write_table(output / "residual_variance.csv", ["dimension", "value"], [numbers], curve[:, None])
    kept = space.coordinates[:, : dimensions or space.knee]
    header = ["item", *(f"d{number}" for number in numbers[: kept.shape[1]])]
    write_table(output / "coordinates.csv", header, [similarity.names], kept)
    figures.residual_curve(space, output / "residual_variance.png")
    draw_map(space.coordinates, similarity.names, files, output / "map.png")
    return space
