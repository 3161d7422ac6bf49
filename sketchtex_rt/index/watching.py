"""Keeping an index up to date while its folder changes."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.index.errors import StorageError
from sketchtex_rt.index.folder import is_clutter
from sketchtex_rt.index.update import Update

# A network drive sends no events for other machines' changes, so the folder is also listed this
# often; or less often, if that would take over a twentieth of the time.
_POLL_SECONDS = 30.0
_IDLE_SHARE = 20
_QUIET_MS = 300  # A copy in progress sends events closer together than this.

_log = logging.getLogger("sketchtex")


def _signals(folder: Path, index: Path, stop: threading.Event) -> Iterator[bool]:
    """Every second or two at most: whether something has changed."""
    import watchfiles

    def matters(path: str) -> bool:
        parts = os.path.relpath(path, folder).split(os.sep)  # noqa: PTH206
        return not Path(path).is_relative_to(index) and not any(map(is_clutter, parts))

    try:
        events = watchfiles.watch(
            folder,
            watch_filter=None,
            step=_QUIET_MS,
            stop_event=stop,
            rust_timeout=1,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        for changes in events:
            yield any(matters(path) for _, path in changes)
    except (OSError, RuntimeError) as error:  # Too many folders, or a name that is not UTF-8.
        _log.warning("Cannot follow changes in %s (%s); listing it now and then.", folder, error)
        yield True
        while not stop.wait(_QUIET_MS / 1000):
            yield False


def watch(
    folder: Path,
    index: Path,
    update: Callable[[], Update],
    stop: threading.Event,
    on_problem: Callable[[str | None], None],
) -> Iterator[Update]:
    """Yields the first update, and each later one that did something."""
    due, last, complaint = 0.0, None, ""
    # The first signal comes once events are being gathered, so that none is missed.
    for changed in _signals(folder, index, stop):
        if not changed and time.monotonic() < due:
            continue
        started, idle_seconds = time.monotonic(), 0.0
        try:
            done = update()
        except StorageError:
            raise
        except SketchtexError as error:  # The drive has gone, and may come back.
            if complaint != (complaint := str(error)):
                _log.warning("%s", complaint)
            on_problem(complaint)
        else:
            complaint = ""
            on_problem(None)
            if (
                last is None
                or done.encoded
                or done.removed
                or done.images != last.images
                or done.skipped != last.skipped
            ):
                yield done
            else:
                idle_seconds = time.monotonic() - started
            last = done
        due = time.monotonic() + max(_POLL_SECONDS, _IDLE_SHARE * idle_seconds)
