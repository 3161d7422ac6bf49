"""From queries to ranked ids, on one state of an index."""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from sketchtex_rt import _core
from sketchtex_rt._core import SketchtexError
from sketchtex_rt.arrays import Floats
from sketchtex_rt.gpu import coder
from sketchtex_rt.gpu.arrays import DeviceArray, is_on_gpu, on_gpu, on_host
from sketchtex_rt.gpu.availability import gpu_scanner
from sketchtex_rt.gpu.coder import AnyFloats
from sketchtex_rt.model.model import Model
from sketchtex_rt.model.views import View
from sketchtex_rt.query import (
    ANGLES,
    Features,
    Kind,
    Like,
    Part,
    Prepared,
    Query,
    check_kind,
    parts_of,
    prepare,
)
from sketchtex_rt.threads import stream_map

MAX_K = _core.MAX_HITS
Groups = Callable[[list[int]], dict[int, int]]  # the group of each of these ids that has one


@dataclass(frozen=True)
class SearchOptions:
    k: int = 20
    exact: bool = False  # score every image at 8 bits, with no shortlist
    kind: Kind = "auto"  # whether the query is a sketch or a photo
    colour: str | None = None  # favour this colour: a CSS name, or #rrggbb
    any_angle: bool = False  # also try the query turned
    min_score: float | None = None
    path: str | None = None  # only this subfolder, or paths that match this shell pattern
    tags: str | Sequence[str] = ()  # only items that have all of these
    grouped: bool = True  # one hit for the maps of a material, and for exact copies

    def __post_init__(self) -> None:
        if not isinstance(self.k, numbers.Integral) or not 1 <= self.k <= MAX_K:
            raise SketchtexError(f"k must be a whole number from 1 to {MAX_K:,}.")
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise SketchtexError("The minimum score must be from 0 to 1.")
        check_kind(self.kind)
        if self.colour is not None:
            _signature_of(self.colour)

    @property
    def angles(self) -> int:
        return ANGLES if self.any_angle else 1


def _signature_of(colour: str) -> Floats:
    try:
        rgb = ImageColor.getrgb(colour.strip())[:3]
    except ValueError:
        raise SketchtexError(
            f"'{colour}' is not a colour; give a name such as teal, or one such as '#c0392b'."
        ) from None
    return _core.colour_signature(np.clip([[rgb]], 0, 255).astype(np.uint8))


@dataclass(frozen=True)
class Encoded:
    vectors: Sequence[AnyFloats]  # one for each angle
    is_sketch: bool  # what its first part was taken for
    drawn: bool  # all sketches: SimNet has learnt what a sketch's cosines mean, and only those


class Searcher:
    def __init__(
        self,
        model: Model,
        gallery: _core.Gallery,
        find_content: Callable[[bytes], int | None],
        remote: Callable[[], _core.Scanner] | None = None,
        index: Path | None = None,
    ) -> None:
        """`remote` gives each search a scanner that runs in other processes."""
        self.model, self.gallery, self._find_content = model, gallery, find_content
        self._remote, self._index = remote, index
        there = gpu_scanner(
            gallery, model.layout.dimension, "cpu" if remote else model.asked_device
        )
        self.scanner = there or _core.Scanner(gallery)
        self.device = "cuda" if there else "cpu"  # where the scan really runs

    def encode(self, queries: Sequence[Query], options: SearchOptions) -> list[Encoded]:
        prepared = self.prepare(queries, options)
        vectors = self._vectors(prepared, options.angles)
        if any(
            len(parts) > 1 and not any(on_host(vector).any() for vector in own)
            for parts, own in zip(prepared, vectors, strict=True)
        ):
            raise SketchtexError("The parts of the query cancel out; change their weights.")
        return [
            Encoded(own, parts[0].is_sketch, all(p.is_sketch and p.weight >= 0 for p in parts))
            for parts, own in zip(prepared, vectors, strict=True)
        ]

    def find(
        self,
        queries: Sequence[Encoded],
        options: SearchOptions,
        among: Sequence[int] | None,
        groups: Groups | None = None,
    ) -> list[list[_core.Hit]]:
        colour = None if options.colour is None else _signature_of(options.colour)
        results: list[list[_core.Hit]] = [[] for _ in queries]
        for drawn in {query.drawn for query in queries}:
            chosen = [i for i, query in enumerate(queries) if query.drawn == drawn]
            vectors = [vector for i in chosen for vector in queries[i].vectors]
            codes = coder.quantise(self.model.layout, vectors, colour)
            for i, hits in zip(
                chosen, self.rank(*codes, drawn, options, among, groups), strict=True
            ):
                results[i] = hits
        return results

    def prepare(self, queries: Sequence[Query], options: SearchOptions) -> list[list[Part]]:
        def part_of(like: Like) -> Part:
            preparation = self.model.manifest.preparation
            return prepare(like, preparation, options.any_angle, self._find_content, self._index)

        def prepare_one(query: Query) -> list[Part]:
            if isinstance(query, Prepared):  # The index may have changed since.
                return [part_of(part.content) if part.content else part for part in query.parts]
            return list(map(part_of, parts_of(query, options.kind)))

        to_decode = sum(not isinstance(query, Prepared) for query in queries)
        return list((stream_map if to_decode > 1 else map)(prepare_one, queries))

    def vectors(self, prepared: Sequence[Sequence[Part]], angles: int) -> Floats:
        """[queries, angles, dimension]."""
        return np.array([list(map(on_host, own)) for own in self._vectors(prepared, angles)])

    def _vectors(self, prepared: Sequence[Sequence[Part]], angles: int) -> list[list[AnyFloats]]:
        layout = self.model.layout
        every_angle = (angle for parts in prepared for part in parts for angle in part.angles)
        views = {id(view): view for angle in every_angle for view in angle}
        encoded = dict(zip(views, self._encode_views(list(views.values())), strict=True))

        def vector_of(part: Part, angle: int) -> AnyFloats:
            if part.stored_id is not None:
                return self.gallery.vector(part.stored_id, part.stored_box)
            if part.features is not None:
                return self._vector_of_features(part.features)
            own = part.angles[angle]
            return coder.blend(
                layout, [encoded[id(view)] for view in own], [view.share for view in own]
            )

        def blended(parts: Sequence[Part], angle: int) -> AnyFloats:
            largest = max(math.fabs(part.weight) for part in parts)
            weights = [part.weight / largest for part in parts]
            return coder.blend(layout, [vector_of(part, angle) for part in parts], weights)

        return [[blended(parts, angle) for angle in range(angles)] for parts in prepared]

    def _encode_views(self, views: Sequence[View]) -> Sequence[AnyFloats]:
        if not views:
            return []
        if self.device == self.model.device == "cuda":
            return [
                batch[row]
                for batch in self.model.batches_on_gpu(views)
                for row in range(len(batch))
            ]
        return self.model.vectors(views)

    def _vector_of_features(self, features: Features) -> AnyFloats:
        maps = [
            on_gpu(layer)
            if is_on_gpu(layer) and self.device == "cuda"
            else on_host(layer, np.float32)
            for layer in features.layers
        ]
        shaped = self.model.manifest.layers
        if len(maps) != len(shaped) or any(
            [n for n in own.shape if n != 1]
            != [n for n in (layer.channels, layer.height, layer.width) if n != 1]
            for own, layer in zip(maps, shaped, strict=True)
        ):
            raise SketchtexError(
                f"The model's layers are {[(s.channels, s.height, s.width) for s in shaped]}, "
                f"but the features' are {[own.shape for own in maps]}."
            )
        layers = [
            own.reshape(1, layer.channels, layer.positions)
            for own, layer in zip(maps, shaped, strict=True)
        ]
        no_colour = np.zeros((1, _core.COLOUR_BINS), np.float32)
        return coder.unit_vectors(self.model.layout, [*layers, no_colour])[0]

    def rank(
        self,
        values: NDArray[np.int8] | DeviceArray,
        scales: AnyFloats,
        drawn: bool,
        options: SearchOptions,
        among: Sequence[int] | None = None,
        groups: Groups | None = None,
    ) -> list[list[_core.Hit]]:
        """Searches with queries that are already codes."""
        plan = _core.SearchPlan(self.model.manifest.scoring, drawn, options.colour is not None)
        if plan.expansion_rounds:  # The hits' codes, which it is moved towards, are on the host.
            values, scales = on_host(values), on_host(scales)
        gpu = self.model.gpu() if plan.uses_simnet and self.device == "cuda" else None
        return (self._remote() if self._remote else self.scanner).search(
            values,
            scales,
            plan.weights,
            simnet=self.model.simnet if plan.uses_simnet else None,
            device_simnet=gpu.simnet if gpu else None,
            colour_share=plan.colour_share,
            k=options.k,
            exact=options.exact,
            shortlist_factor=plan.shortlist_factor,
            among=among,
            alternatives=options.angles,
            expansion_rounds=plan.expansion_rounds,
            groups=groups,
        )
