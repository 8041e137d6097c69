"""Notes and progress bars on stderr."""

import contextlib
import functools
import logging
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from tastebridge.core.data.formats import printable

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")
_REMEMBERED = 1000


class _Notes(logging.Handler):
    """Says each thing once, however many repeats of an experiment log it."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := self.format(record)) not in self._said:
            if len(self._said) >= _REMEMBERED:  # A server must not remember every note for ever.
                self._said.clear()
            self._said.add(message)
            # Looked up now, because a progress bar swaps sys.stderr while it shows. If nobody reads it, work goes on.
            with contextlib.suppress(OSError):
                print(("Warning: " if record.levelno >= logging.WARNING else "") + printable(message), file=sys.stderr)


def show_notes() -> None:
    logger = logging.getLogger("tastebridge")
    logger.handlers = [handler for handler in logger.handlers if not isinstance(handler, _Notes)] + [_Notes()]
    logger.setLevel(logging.INFO)


def progress_bar(steps: Sequence[T], description: str) -> Iterable[T]:
    watched = sys.stderr.isatty() and threading.current_thread() is threading.main_thread()
    return _tracked(steps, description) if watched else steps


@functools.cache
def _display() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)


def _tracked(steps: Sequence[T], description: str) -> Iterator[T]:
    display = _display()
    task = display.add_task(printable(description), total=len(steps))
    display.start()
    try:
        for step in steps:
            yield step
            display.advance(task)
    finally:
        display.remove_task(task)
        if not display.tasks:
            display.stop()
