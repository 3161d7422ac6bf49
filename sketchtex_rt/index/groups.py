"""Groups: the items that a search shows as one hit. A group's number is its lowest id."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from sketchtex_rt.index.materials import Named, materials, parse


class _Row(NamedTuple):
    id: int
    name: bytes | None
    side: int
    sha256: bytes
    family: int | None
    group_id: int | None


def connected(sets: Iterable[Collection[int]]) -> list[list[int]]:
    """Joins the sets that overlap. Each result is sorted, and they come by their lowest member."""
    parent: dict[int, int] = {}

    def root(member: int) -> int:
        while parent.setdefault(member, member) != member:
            parent[member] = parent[parent[member]]
            member = parent[member]
        return member

    for members in sets:
        first = next(iter(members))
        for member in members:
            parent[root(member)] = root(first)
    joined = defaultdict(list)
    for member in sorted(parent):
        joined[root(member)].append(member)
    return list(joined.values())


def groups_of(contents: Mapping[int, bytes], names: Mapping[int, Named]) -> list[list[int]]:
    """Those with several members, from each item's hash and each file's name."""
    links = list(materials(names))
    # Unrelated materials often share a flat map byte for byte, and that must not join them.
    placed = {item_id for ids in links for item_id in ids}
    copies: dict[bytes, list[int]] = defaultdict(list)
    surfaces: dict[bytes, list[int]] = defaultdict(list)
    for item_id, sha256 in contents.items():
        is_surface = item_id in placed and names[item_id].is_surface
        (surfaces if is_surface else copies)[sha256].append(item_id)
    for sha256, ids in copies.items():
        if sha256 in surfaces and placed.isdisjoint(ids):  # Loose copies of such a map.
            ids.append(min(surfaces[sha256]))
    return connected([*links, *(ids for ids in copies.values() if len(ids) > 1)])


def regroup(sql: sqlite3.Connection, touched: Iterable[tuple[bytes, int | None]]) -> None:
    """Stores the group of every item that a chain of contents and families links to these."""
    rows: dict[int, _Row] = {}
    waiting = {clue for pair in touched for clue in pair if clue is not None}
    seen = set(waiting)
    while waiting:
        clue = waiting.pop()
        column = "sha256" if isinstance(clue, bytes) else "family"
        query = f"SELECT {', '.join(_Row._fields)} FROM items WHERE {column} = ?"
        for row in map(_Row._make, sql.execute(query, [clue])):
            rows[row.id] = row
            further = {new for new in (row.sha256, row.family) if new is not None} - seen
            seen |= further
            waiting |= further
    groups = groups_of(
        # An added item stands alone: two products may share a photo.
        {row.id: row.sha256 for row in rows.values() if row.name},
        {row.id: parse(os.fsdecode(row.name), row.side) for row in rows.values() if row.name},
    )
    numbers = {item_id: ids[0] for ids in groups for item_id in ids}
    sql.executemany(
        "UPDATE items SET group_id = ? WHERE id = ?",
        [
            (numbers.get(row.id), row.id)
            for row in rows.values()
            if numbers.get(row.id) != row.group_id
        ],
    )
