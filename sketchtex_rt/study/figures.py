"""Heat maps, and the residual-variance curve."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from sketchtex_rt.arrays import Doubles
from sketchtex_rt.files import replacing
from sketchtex_rt.study.similarity import Similarity
from sketchtex_rt.study.space import Space

INK, FAINT, ACCENT = "#22211f", "#b9b6ae", "#cf4319"
MOST_LABELS = 70
_MOST_CELLS = 1200  # across; about one for each pixel
_MOST_NUMBERS = 16


@contextmanager
def drawing(path: Path, title: str, inches: tuple[float, float]) -> Iterator[Axes]:
    # A name with dollar signs is no formula.
    style = {"text.parse_math": False, "font.size": 9, "axes.edgecolor": FAINT}
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(inches, dpi=150, layout="compressed")
        axes = figure.add_subplot()
        axes.set_title(title, loc="left", fontsize=12, pad=10)
        yield axes
        with replacing(path) as draft:
            figure.savefig(draft, pil_kwargs={"compress_level": 2})


def short(name: str) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= 28 else f"…{name[-27:]}"


def alike_together(values: Doubles) -> NDArray[np.int64]:
    """An order of the rows, by average-linkage clustering."""
    if len(values) < 3:
        return np.arange(len(values))
    distances = squareform(np.nan_to_num(1 - values, nan=1), checks=False)
    return leaves_list(linkage(distances, "average", optimal_ordering=len(values) <= 200))


def heat_map(
    similarity: Similarity,
    path: Path,
    title: str,
    measure: str = "similarity",
    classes: Sequence[str] | None = None,
) -> None:
    """Alike rows lie together: within their classes, if they have any. Unknown cells are grey."""
    order, size = alike_together(similarity.values), len(similarity.names)
    labels, places = [similarity.names[row] for row in order], np.arange(size, dtype=float)
    if classes:
        # Classes follow each other as their middle members do.
        names, numbers = np.unique(np.array(classes)[order], return_inverse=True)
        ranks = np.argsort(np.argsort([np.median(places[numbers == n]) for n in range(len(names))]))
        order = order[np.argsort(ranks[numbers], kind="stable")]
        labels = [similarity.names[row] for row in order]
        if size > MOST_LABELS:
            counts = np.bincount(ranks[numbers])
            labels, places = names[np.argsort(ranks)].tolist(), counts.cumsum() - (counts + 1) / 2
    shown = order[:: -(-size // _MOST_CELLS)]
    values = similarity.values[np.ix_(shown, shown)]
    side = 6.5 if len(labels) <= 24 and size <= 100 else 9
    with drawing(path, title, (side + 1, side)) as axes:
        image = axes.imshow(
            values,
            matplotlib.colormaps["magma"].with_extremes(bad=FAINT),
            vmin=min(0, np.nan_to_num(values).min()),
            vmax=1,
            interpolation="nearest",
            extent=(-0.5, size - 0.5, size - 0.5, -0.5),
        )
        grey = "; grey is unknown" if np.isnan(values).any() else ""
        axes.figure.colorbar(image, label=measure + grey, shrink=0.7, pad=0.03)
        if len(labels) > MOST_LABELS:
            axes.set(xticks=[], yticks=[], xlabel=f"{size:,} rows, with alike ones together")
        else:
            points, labels = 9 if len(labels) <= 30 else 6.5, list(map(short, labels))
            axes.set_xticks(places, labels, rotation=90, fontsize=points)
            axes.set_yticks(places, labels, fontsize=points)
            axes.tick_params(length=0)
        for (y, x), value in np.ndenumerate(values if size <= _MOST_NUMBERS else []):
            text = "" if np.isnan(value) else f"{value:.2f}"
            colour = INK if value > 0.6 else "white"
            axes.text(x, y, text, ha="center", va="center", size=7, color=colour, in_layout=False)


def residual_curve(space: Space, path: Path) -> None:
    curve, knee = space.residual_variance, space.knee
    curve = curve[: max(20, 3 * knee)]
    with drawing(path, f"Residual variance at epsilon {space.epsilon:g}", (7, 4.2)) as axes:
        axes.plot(np.arange(1, len(curve) + 1), curve, ".-", color=INK, linewidth=1)
        axes.plot(knee, curve[knee - 1], "o", color=ACCENT, markersize=8, clip_on=False)
        note, at = f"knee: {knee}, at {curve[knee - 1]:.3f}", (knee, curve[knee - 1])
        axes.annotate(note, at, (6, 12), textcoords="offset points", color=ACCENT)
        axes.set(xlabel="dimensions", ylabel="1 - r²", ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
