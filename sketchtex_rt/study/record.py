"""One observer's work, and the rules of the study. Each step gives a new record."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.arrays import Doubles
from sketchtex_rt.study.json_files import Stored
from sketchtex_rt.study.sorts import Sort

Stage = Literal["grouping", "merging", "finished"]


class Merge(BaseModel):
    """Joins these groups, each with all that it has been merged with so far."""

    groups: list[int]
    confidence: Annotated[float, Field(gt=0, le=1)]


class Record(Stored):
    observer: str
    revision: int = 0  # counts the steps
    stage: Stage = "grouping"
    sets: list[list[str]]
    dealt: int = 1  # how many of the sets have been shown
    groups: list[list[str]] = Field(default_factory=list)
    merges: list[Merge] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check_rules(self) -> Self:
        if not 1 <= self.dealt <= len(self.sets):
            raise SketchtexError("There is no such set.")
        placed = [item for group in self.groups for item in group]
        if len(set(placed)) < len(placed) or set(placed) - set(self.shown) or [] in self.groups:
            raise SketchtexError("A group must hold dealt images, and no image can be in two.")
        if self.stage != "grouping":
            if len(placed) < sum(map(len, self.sets)):
                raise SketchtexError("Put every image in a group first.")
            if min(map(len, self.groups)) < 2:
                raise SketchtexError("A group cannot hold just one image; move it to another.")
            self._merged()
        return self

    @property
    def shown(self) -> list[str]:
        return [item for dealt in self.sets[: self.dealt] for item in dealt]

    def _merged(self) -> Doubles:
        between = np.eye(len(self.groups))
        for merge in self.merges:
            exist = all(0 <= group < len(between) for group in merge.groups)
            if not exist or len({(between[group] > 0).argmax() for group in merge.groups}) < 2:
                raise SketchtexError("A merge needs two groups or more that are still apart.")
            joined = np.flatnonzero(between[merge.groups].any(axis=0))
            block = np.ix_(joined, joined)
            between[block] = np.where(between[block] > 0, between[block], merge.confidence)
        return between

    def sort(self) -> Sort:
        group_of = {item: number for number, group in enumerate(self.groups) for item in group}
        return Sort(self.observer, group_of, self._merged())

    def _step(self, needed: Stage, **changes: Any) -> Self:
        if self.stage != needed:
            raise SketchtexError(f"That step belongs to {needed}, and the stage is {self.stage}.")
        return self.model_validate(dict(self) | changes | {"revision": self.revision + 1})

    def arrange(self, groups: list[list[str]]) -> Self:
        return self._step("grouping", groups=groups)

    def deal(self) -> Self:
        """A group of one may wait here for a later set to bring its match."""
        if sum(map(len, self.groups)) < len(self.shown):
            raise SketchtexError("Put every image in a group first.")
        return self._step("grouping", dealt=self.dealt + 1)

    def lock(self) -> Self:
        return self._step("grouping", stage="merging")

    def merge(self, merge: Merge) -> Self:
        return self._step("merging", merges=[*self.merges, merge])

    def unmerge(self) -> Self:
        return self._step("merging", merges=self.merges[:-1])

    def finish(self) -> Self:
        return self._step("merging", stage="finished")
