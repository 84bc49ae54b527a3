"""BLAS on one thread while any fit runs, since its own threads fight the engine's."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Event, Lock, Thread

from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)

    return ThreadpoolController()


@contextmanager
def _limited() -> Iterator[None]:
    """By a thread of its own, since only the thread that sets the limit can lift it."""
    libraries, began, ended = _libraries(), Event(), Event()

    def hold() -> None:
        try:
            with libraries.limit(limits=1, user_api="blas"):
                began.set()
                ended.wait()
        finally:
            began.set()

    (thread := Thread(target=hold, daemon=True)).start()
    try:
        began.wait()
        yield
    finally:
        ended.set()
        thread.join()


class _Shared:
    """The limit is the whole process's: the first fit to start sets it, and the last to end lifts it."""

    def __init__(self) -> None:
        self._lock, self._users, self._limit = Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit.enter_context(_limited())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


ONE_THREAD = _Shared()
