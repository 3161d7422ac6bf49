"""A benchmark's rows as Markdown, and their place on the benchmarks page."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from bench.workspace import Row

PAGE = Path("docs/benchmarks.md")
_RACE = ["case", "ours_ms", "peer", "peer_ms", "ratio"]


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        digits = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2 if abs(value) >= 1 else 3
        return f"{value:,.{digits}f}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def _with_peers_across(rows: Iterable[Row]) -> Iterator[Row]:
    """One row for each case of a race. In brackets is how many times as fast as the peer we are."""
    for case, own in itertools.groupby(rows, lambda row: list(row) == _RACE and row["case"]):
        if not case:
            yield from own
            continue
        raced: list[dict[str, Any]] = sorted(own, key=lambda row: str(row["peer"]))
        peers = {
            r["peer"]: f"{_cell(r['peer_ms'])} ({r['ratio']:.1f}x)" for r in raced if r["peer"]
        }
        yield {"case": case, "ours_ms": raced[0]["ours_ms"], **peers}


def markdown(rows: Iterable[Row]) -> Iterator[str]:
    """A new table starts wherever the columns change."""
    for columns, table in itertools.groupby(_with_peers_across(rows), list):
        heads = (
            re.sub(r" (ms|s|mb)$", r", \1", c.replace("_", " ")).replace(", mb", ", MB")
            for c in columns
        )
        yield f"\n| {' | '.join(heads)} |\n{'|---' * len(columns)}|"
        yield from (f"| {' | '.join(map(_cell, row.values()))} |" for row in table)


def write_section(name: str, machine: str, rows: Iterable[Row]) -> None:
    """Replaces what stands between the benchmark's two marks."""
    before, mark, rest = PAGE.read_text().partition(f"<!-- {name} -->")
    _, end, after = rest.partition("<!-- end -->")
    PAGE.write_text("\n".join([before + mark, f"*{machine}*", *markdown(rows), f"\n{end}{after}"]))


def is_on_page(name: str) -> bool:
    return f"<!-- {name} -->" in PAGE.read_text()
