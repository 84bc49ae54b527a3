"""The `pdefit` command: arguments and exit codes.

Its modules import the rest of the package inside functions, so that `--help` waits for no numerical library.
"""

import io
import os
import signal
import sys
from collections.abc import Sequence

from .._errors import InputError
from . import compare, init  # noqa: F401  (importing each adds its command)
from .cache import enable_compilation_cache
from .commands import app

BAD_INPUT = 2


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # until there is something to keep
    enable_compilation_cache()
    os.environ.pop("MPLBACKEND", None)  # a notebook's stops Matplotlib from loading, and none is used
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or each job claims most of a GPU
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A Greek name must not end a run on a console that cannot show it.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        run(None)  # given no arguments, Click expands wildcards on Windows
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try to flush it again
        _fail(f"Cannot write {error.filename or 'the output'}: {error.strerror or error}.")


def run(arguments: Sequence[str] | None) -> None:
    """The command, without `main`'s changes to the process. It ends with SystemExit."""
    try:
        app(arguments, prog_name="pdefit")
    except InputError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory. Use fewer readings or points, or close other programs.")


def _fail(message: str) -> None:
    from .._report import printable

    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(BAD_INPUT)
