"""Running the commands that examples and pages show."""

import contextlib
import io
import re
import shlex
from pathlib import Path

import pytest

from pdefit._cli import run

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"


def command(line, status=0):
    """What `pdefit ...` prints."""
    program, *arguments = shlex.split(line)
    assert program == "pdefit"
    with contextlib.redirect_stdout(io.StringIO()) as printed, pytest.raises(SystemExit) as end:
        run(arguments)
    assert end.value.code == status, printed.getvalue()
    return printed.getvalue()


def commands_of(example):
    """The commands in an example's opening comment."""
    return re.findall(r"^# +(pdefit .*)$", example.read_text(encoding="utf-8"), re.M)
