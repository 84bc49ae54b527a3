"""The current estimates on standard error, once a run has proved long."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from .._records import Progress
from .._report import printable

_QUIET_SECONDS = 1.5
_TERMINAL_PAUSE, _LOG_PAUSE = 0.2, 5.0


@contextmanager
def progress_line() -> Iterator[Callable[[Progress], None]]:
    """A terminal gets one line, rewritten and at last erased. A log gets a new line now and then."""
    terminal = sys.stderr.isatty()
    start = monotonic()
    due, written = start + _QUIET_SECONDS, 0

    def show(progress: Progress) -> None:
        nonlocal due, written
        if (now := monotonic()) < due:
            return
        due = now + (_TERMINAL_PAUSE if terminal else _LOG_PAUSE)
        values = (f"{name} = {value:.6g}" for name, value in progress.params.items())
        line = printable(
            "   ".join([f"{now - start:.0f} s", f"step {progress.step} ({progress.stage})", *values])
        )
        if terminal:
            line = line[: shutil.get_terminal_size().columns - 1].ljust(written)
            written = len(line)
        print(line, end="\r" if terminal else "\n", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if written:
            print(" " * (written + 2), end="\r", file=sys.stderr, flush=True)
