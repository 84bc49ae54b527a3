"""Ctrl-C as a request, which a fit meets at its next step.

As an exception it could strike within an import, a compiled library or a save.
"""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def interruptible(request: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Yields `arm`. Once that is called, the first Ctrl-C calls `request`; any other acts as before."""
    before, armed = signal.getsignal(signal.SIGINT), False

    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, before)
        request()
        sys.stderr.write("\nStopping, to keep what has been found. Press Ctrl-C again to quit at once.\n")

    def arm() -> None:
        nonlocal armed
        if not armed and before != signal.SIG_IGN and threading.current_thread() is threading.main_thread():
            armed = True
            signal.signal(signal.SIGINT, handle)

    try:
        yield arm
    finally:
        if armed:
            signal.signal(signal.SIGINT, before)
