"""The `pdefit` command: arguments and exit codes.

Its modules import the rest of the package inside functions, so that `--help` waits for no numerical library.
"""

import io
import sys
from collections.abc import Sequence

from .._errors import InputError
from . import compare, init  # noqa: F401  (importing each adds its command)
from .cache import enable_compilation_cache
from .commands import app

BAD_INPUT = 2


def main() -> None:
    enable_compilation_cache()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A Greek name must not end a run on a console that cannot show it.
        sys.stdout.reconfigure(errors="backslashreplace")
    run(sys.argv[1:])


def run(arguments: Sequence[str]) -> None:
    """The command, without `main`'s changes to the process. It ends with SystemExit."""
    try:
        app(arguments, prog_name="pdefit")
    except InputError as error:
        from .._report import printable

        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
