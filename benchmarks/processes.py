"""Time and peak memory of a whole process."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Finished:
    seconds: float
    megabytes: float
    output: str

    @property
    def answer(self) -> Any:
        return json.loads(self.output)


def run(
    command: Sequence[str | Path],
    environment: Mapping[str, str] | None = None,
    allowed: Collection[int] = (0,),
) -> Finished:
    """Keep JAX and PyTorch out of the caller: on Linux a child's peak starts at its parent's size."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, stdout=output, stderr=errors, cwd=ROOT, env={**os.environ, **(environment or {})}
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode not in allowed:
            raise RuntimeError(f"exit status {child.returncode}: {errors.read()[-1000:].strip()}")
        unit = 1 if sys.platform == "darwin" else 1024
        return Finished(seconds, usage.ru_maxrss * unit / 1e6, output.read())


def run_module(name: str, *arguments: str | Path, environment: Mapping[str, str] | None = None) -> Finished:
    return run([sys.executable, "-m", f"benchmarks.{name}", *arguments], environment)


def compile_source() -> None:
    """Write pdefit's bytecode, as pip has done for every package but an editable one."""
    compileall.compile_dir(Path(find_spec("pdefit").origin).parent, quiet=1)
