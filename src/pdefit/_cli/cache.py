"""JAX's persistent compilation cache, which spares a large fit a second or two."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile


def enable_compilation_cache() -> None:
    """Through the environment, which JAX reads when it is imported. The user's own settings win."""
    # By default JAX keeps only what took a second to compile, which is none of a small fit.
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES", "0")
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    with suppress(OSError, RuntimeError):  # no home, or no room in it: run uncached
        base = Path(os.environ.get("XDG_CACHE_HOME", ""))
        directory = (base if base.is_absolute() else Path.home() / ".cache") / "pdefit"
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)  # private, since JAX runs what it holds
        TemporaryFile(dir=directory).close()
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(directory)
