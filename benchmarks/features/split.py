"""Where time goes, from samples of the stack, which unlike a profiler do not slow each call."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_ALGEBRA = ("normal", "jacobian", "devices", "gram", "bounded")
# Pieces of "file:function". A sample goes to the first part with a piece anywhere in its stack.
_MARKS = {
    "import": ("<frozen importlib",),
    "compilation": ("jax/_src/pjit.py:cache_miss", "jax/_src/compiler.py"),
    "Jacobian": (":by_weights", ":by_shared", "blocks.py:linear", "blocks.py:gradient", ":deviations"),
    "residuals": (":evaluated", ":residual\n", "solution.py:values"),
    "linear algebra": ("/linalg/", *(f"_optimize/{name}.py" for name in _ALGEBRA)),
}
PARTS = (*_MARKS, "the rest")
_PAUSE = 0.002


def _part(frame: FrameType | None) -> str:
    stack = ""
    while frame:
        stack += f"{frame.f_code.co_filename}:{frame.f_code.co_name}\n"
        frame = frame.f_back
    return next((part for part, marks in _MARKS.items() if any(mark in stack for mark in marks)), PARTS[-1])


@contextmanager
def sampled() -> Iterator[dict[str, float]]:
    """Each part's share of the time, complete once the block has ended."""
    spent, last = dict.fromkeys(PARTS, 0.0), time.perf_counter()

    def sample(_: int, frame: FrameType | None) -> None:
        # A signal waits for compiled code to return, so one sample may stand for a long time.
        nonlocal last
        seconds = time.perf_counter() - last
        spent[_part(frame)] += seconds
        last = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, _PAUSE)

    signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, _PAUSE)
    try:
        yield spent
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)
    spent[PARTS[-1]] += time.perf_counter() - last
    total = sum(spent.values())
    spent.update({part: seconds / total for part, seconds in spent.items()})
