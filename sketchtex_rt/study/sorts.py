"""Observers' sorts, and the CSV that other tools export them in."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.arrays import Doubles
from sketchtex_rt.study.names import folded, natural_order
from sketchtex_rt.study.similarity import MAX_ITEMS
from sketchtex_rt.study.tables import UNHEADED, is_unknown, number_in, read_columns

MAX_OBSERVERS = 2_000
MAX_PLACINGS = 1_000_000
_OURS = ("observer", "item", "group")
_LAYOUTS = (
    _OURS,
    ("user_id", "card_label", "category_id"),  # the cardsort package's
    ("user_id", "card_label", "category_label"),
)


@dataclass(frozen=True)
class Sort:
    observer: str
    group_of: Mapping[str, int]  # for the items that the observer saw
    between: Doubles  # [groups, groups]: 1, the confidence of the merge that joined them, or 0


@dataclass(frozen=True)
class Sorts:
    sorts: list[Sort]
    classes: dict[str, str] = field(default_factory=dict)  # by item, where stated

    def items(self) -> list[str]:
        items = sorted({item for sort in self.sorts for item in sort.group_of})
        return sorted(items, key=natural_order)


def check_size(source: Path, observers: int, items: int) -> None:
    if observers > MAX_OBSERVERS or items > MAX_ITEMS or observers * items > MAX_PLACINGS:
        raise SketchtexError(
            f"{source} has {observers:,} observers and {items:,} items; the limits are "
            f"{MAX_OBSERVERS:,}, {MAX_ITEMS:,}, and {MAX_PLACINGS:,} for their product."
        )


@dataclass
class _Observer:
    name: str
    path: Path
    group_of: dict[str, str] = field(default_factory=dict)
    merged_into: dict[str, str] = field(default_factory=dict)  # by group
    confidence: dict[str, float] = field(default_factory=dict)  # by group

    def add(self, line: int, item: str, group: str, merged: str, confidence: str) -> None:
        def refuse(problem: str) -> SketchtexError:
            return SketchtexError(f"Line {line} of {self.path}: {problem}.")

        if (first := self.group_of.setdefault(item, group)) != group:
            raise refuse(f"{self.name} has '{item}' in two groups, '{first}' and '{group}'")
        if not merged and not confidence:
            return
        value = number_in(confidence)
        if value is None or value < 0 or value > 1:
            raise refuse(f"'{confidence}' is not a confidence; give 0 to 1, or 0% to 100%")
        if is_unknown(merged):
            return
        if (first := self.merged_into.setdefault(group, merged)) != merged:
            raise refuse(f"{self.name} merges group '{group}' into both '{first}' and '{merged}'")
        if not math.isnan(value) and self.confidence.setdefault(group, value) != value:
            raise refuse(f"{self.name} has two confidences for group '{group}'")

    def sort(self) -> Sort:
        numbers = {group: at for at, group in enumerate(dict.fromkeys(self.group_of.values()))}
        for labels in (numbers, self.merged_into.values()):
            _refuse_two_spellings(labels, f"{self.name}'s groups in {self.path}")
        merges: dict[str, list[str]] = {}
        for group, merged in self.merged_into.items():
            merges.setdefault(merged, []).append(group)
        between = np.zeros((len(numbers), len(numbers)))
        for merged, groups in merges.items():
            stated = {self.confidence[group] for group in groups if group in self.confidence}
            only = stated.pop() if len(stated) == 1 else math.nan
            sure = [self.confidence.get(group, only) for group in groups]
            if len(groups) > 1 and np.isnan(sure).any():
                raise SketchtexError(
                    f"{self.path} lacks a confidence for {self.name}'s merged group '{merged}'."
                )
            # A group that joined with less confidence is tied to the others only that far.
            places = [numbers[group] for group in groups]
            between[np.ix_(places, places)] = np.minimum.outer(sure, sure)
        np.fill_diagonal(between, 1)
        return Sort(self.name, {item: numbers[g] for item, g in self.group_of.items()}, between)


def _refuse_two_spellings(names: Iterable[str], where: str) -> None:
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(folded(name).rstrip("."), name)) != name:
            raise SketchtexError(
                f"Among {where} are both '{other}' and '{name}'; spell them alike, or tell them "
                "apart by more than case or a full stop."
            )


def _as_first_written(names: list[str]) -> list[str]:
    """Names that look the same are the same, however their spaces and letters are stored."""
    first: dict[str, str] = {}
    spelling = {
        name: first.setdefault(unicodedata.normalize("NFKC", name).rstrip("\0"), name)
        for name in dict.fromkeys(names)
    }
    return [spelling[name] for name in names]


def _card_names(ids: list[str], labels: list[str]) -> list[str]:
    """A card goes by its id. Those that share a label show it."""
    label_of = dict(zip(reversed(ids), reversed(labels), strict=True))
    uses = Counter(label_of.values())
    name_of = {
        card: label if uses[label] == 1 else f"{label} ({card})".strip()
        for card, label in label_of.items()
    }
    return [name_of[card] for card in ids]


def read_sorts(path: Path) -> Sorts:
    """A row for each observer and item."""
    lines, columns = read_columns(path, _LAYOUTS, megabytes=100)
    layout = next(names for names in _LAYOUTS if {*names} <= {*columns})
    for line, extra in zip(lines, columns[UNHEADED], strict=True):
        if extra:
            raise SketchtexError(
                f"Line {line} of {path} has more cells than the header; put quotes around a name "
                "or a number that holds a comma."
            )
    columns = {name: _as_first_written(cells) for name, cells in columns.items()}
    if layout != _OURS and all(columns.get("card_id", [""])):
        columns["card_label"] = _card_names(columns["card_id"], columns["card_label"])
    for name in layout:
        if "" in columns[name]:
            line = lines[columns[name].index("")]
            raise SketchtexError(f"Line {line} of {path} has no {name}; fill it in, or delete it.")
    for line, group in zip(lines, columns[layout[2]], strict=True):
        if is_unknown(group):
            raise SketchtexError(
                f"Line {line} of {path} has '{group}' for a group; delete the rows of items that "
                "were not sorted."
            )
    if "confidence" in columns and "merged_group" not in columns and any(columns["confidence"]):
        raise SketchtexError(f"{path} has a confidence column, so it needs merged_group too.")
    names, items, groups = (columns[name] for name in layout)
    check_size(path, len(set(names)), len(set(items)))
    merged, confidences, stated = (
        columns.get(name, [""] * len(lines)) for name in ("merged_group", "confidence", "class")
    )
    observers = {name: _Observer(name, path) for name in sorted(set(names), key=natural_order)}
    for line, name, *cells in zip(lines, names, items, groups, merged, confidences, strict=True):
        observers[name].add(line, *cells)
    _refuse_two_spellings(observers, f"the observers in {path}")
    if all(len(observer.group_of) < len(set(items)) for observer in observers.values()):
        _refuse_two_spellings(sorted(set(items)), f"the items in {path}")
    classes: dict[str, str] = {}
    for line, item, name in zip(lines, items, stated, strict=True):
        if name and classes.setdefault(item, name) != name:
            raise SketchtexError(f"Line {line} of {path} gives '{item}' a second class.")
    return Sorts([observer.sort() for observer in observers.values()], classes)
