"""Progress on stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

Report = Callable[[int, int], None]  # done, total

_SECONDS_PER_LINE = 10


@contextmanager
def progress_bar(label: str) -> Iterator[Report]:
    """A bar on a terminal; in a log, a line now and then. Nothing shows until the first report."""
    with ExitStack() as stack:
        show: Report | None = None

        def report(done: int, total: int) -> None:
            nonlocal show
            show = show or (
                stack.enter_context(_bar(label)) if sys.stderr.isatty() else _lines(label)
            )
            show(done, total)

        yield report


def _lines(label: str) -> Report:
    due = 0.0

    def show(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_PER_LINE
            print(f"{label}: {done:,} of {total:,}", file=sys.stderr)

    return show


@contextmanager
def _bar(label: str) -> Iterator[Report]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label)
        yield lambda done, total: bar.update(task, completed=done, total=total)
