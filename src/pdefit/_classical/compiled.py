"""Calls of CasADi functions with NumPy arrays, from any thread."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock, RLock
from typing import Any

import casadi as ca
import numpy as np

from .._records import Array
from .plan import Unsolved

# CasADi evaluates safely on several threads, but building graphs side by side has corrupted the heap.
BUILDING = RLock()


class Compiled:
    """A CasADi function of flat arrays. It may be called from several threads at once."""

    def __init__(self, function: ca.Function) -> None:
        self.function: Any = function
        self._inputs = {name: n for n, name in enumerate(function.name_in())}
        self._sizes = [function.nnz_out(n) for n in range(function.n_out())]

    def __call__(self, **inputs: Array) -> list[Array]:
        return self.with_statistics(**inputs)[0]

    def with_statistics(self, **inputs: Array) -> tuple[list[Array], Callable[[], dict[str, Any]]]:
        # CasADi's own conversion of arrays takes longer than solving a small ODE.
        with BUILDING:
            buffer, evaluate = self.function.buffer()
        arrays = {self._inputs[name]: np.array(value, float).ravel() for name, value in inputs.items()}
        outputs = [np.empty(size) for size in self._sizes]
        for setter, given in ((buffer.set_arg, arrays.items()), (buffer.set_res, enumerate(outputs))):
            for index, array in given:
                if array.size:
                    setter(index, array.data)
        try:
            evaluate()
        except (RuntimeError, SystemError) as error:
            if "KeyboardInterrupt" in str(error):  # CasADi turns Ctrl-C into an error of its own
                raise KeyboardInterrupt from None
            raise Unsolved("a step failed") from None
        if buffer.ret():
            raise Unsolved("a step failed")
        return outputs, buffer.stats


_saved_streams: list[Any] = []
_redirecting = Lock()


@contextmanager
def silenced_stderr() -> Iterator[None]:
    """IDAS reports each failure on standard error, and a search meets many. Threads share one redirection."""
    with _redirecting:
        _saved_streams.append(sys.stderr)
        sys.stderr = io.StringIO()
    try:
        yield
    finally:
        with _redirecting:
            sys.stderr = _saved_streams.pop()
