"""The index that is being served, kept up with its folder."""

import asyncio
import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from anyio import to_thread

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.hits import Item
from sketchtex_rt.index.errors import StorageError
from sketchtex_rt.index.index import Index
from sketchtex_rt.index.update import Skipped

Result = TypeVar("Result")

_RETRY_SECONDS = 10
_FIRST_IMAGES_SECONDS = 10
_STOP_SECONDS = 15  # The watcher may be waiting for another process's long update.
_log = logging.getLogger("sketchtex")


@dataclass
class Listing:
    """One version's images, as the page browses them."""

    asked: tuple[str, str | None]  # the version, and the folder
    items: list[Item]

    @cached_property
    def mixed(self) -> list[Item]:
        """Neighbours end up far apart, and a new image leaves the others' order as it was."""
        return sorted(self.items, key=lambda item: item.id * 2654435761 % 2**32)


class Library:
    def __init__(self, index: Index, watch: bool) -> None:
        self.index = index
        self.progress: tuple[int, int] | None = None  # done and total, while this process indexes
        self.problem: str | None = None
        self._watches = watch and index.folder is not None
        self.first_build = self._watches and not (index.settings.complete and len(index))
        self._listing: Listing | None = None
        self._listing_lock = threading.Lock()
        self._folders: tuple[str, Counter[str]] | None = None
        self._stop, self._reopening = threading.Event(), threading.Lock()
        self._watcher = threading.Thread(target=self._keep_up, name="watcher", daemon=True)

    def start(self) -> None:
        if self._watches:
            self.progress = (0, 0) if self.first_build else None
            self._watcher.start()

    def stop(self) -> None:
        """What has been indexed is committed first."""
        self._stop.set()
        if self._watches:
            self._watcher.join(_STOP_SECONDS)

    def _report(self, done: int, total: int) -> None:
        self.progress = (done, total) if done < total else None

    def _settle(self, problem: str | None) -> None:
        self.progress, self.problem, self.first_build = None, problem, False

    def _keep_up(self) -> None:
        named: set[Skipped] = set()
        while not self._stop.is_set():
            index = self.index
            try:
                for update in index.watch(self._report, self._stop, self._settle):
                    for path, reason in sorted(set(update.skipped) - named):
                        _log.warning("Skipped %r: %s.", str(path), reason)
                    named = set(update.skipped)
                    if update.encoded or update.removed or not update.images:
                        _log.info("The index holds %s images.", f"{update.images:,}")
            except Exception as error:  # Whatever it is, the status must show it.
                if self._reopened(index):
                    continue
                if (problem := str(error) or repr(error)) != self.problem:
                    _log.warning("%s", problem)
                self._settle(problem)
                self._stop.wait(_RETRY_SECONDS)

    def _reopened(self, stale: Index) -> bool:
        """If another process has rebuilt the index, goes on with the new one."""
        with self._reopening:
            try:
                len(self.index)
            except StorageError:
                try:
                    self.index = Index.open(
                        stale.directory, device=stale.model.asked_device, cluster=stale.cluster
                    )
                except SketchtexError:
                    return False
            return self.index is not stale

    async def attempt(self, work: Callable[[Index], Awaitable[Result]]) -> Result:
        index = self.index
        try:
            return await work(index)
        except StorageError:
            if not await to_thread.run_sync(self._reopened, index):
                raise
        return await work(self.index)

    async def read(self, work: Callable[[Index], Result]) -> Result:
        """On a thread, since a writer may hold the catalogue for a moment."""
        return await self.attempt(lambda index: to_thread.run_sync(work, index))

    async def wait_for_first_images(self) -> None:
        for _ in range(10 * _FIRST_IMAGES_SECONDS):
            if not self.first_build or await self.read(len) > 0:
                return
            await asyncio.sleep(0.1)

    def listing(self, index: Index, folder: str | None) -> Listing:
        with self._listing_lock:  # Requests that come together share one.
            asked = (index.version, folder)
            if self._listing is None or self._listing.asked != asked:
                self._listing = Listing(asked, index.items(folder, grouped=True))
            return self._listing

    def folders(self, index: Index) -> Counter[str]:
        """How many images lie under each subfolder."""
        version, known = index.version, self._folders
        if known is None or known[0] != version:
            groups: dict[Path, set[int]] = defaultdict(set)
            for item in index.items():
                if item.path:
                    groups[item.path.parent].add(item.group)
            under: dict[str, set[int]] = defaultdict(set)
            for parent, own in groups.items():
                inner = parent.relative_to(index.folder or "")
                for above in (inner, *inner.parents)[:-1]:
                    under[above.as_posix()] |= own
            known = (version, Counter({name: len(own) for name, own in under.items()}))
            self._folders = known
        return known[1]
