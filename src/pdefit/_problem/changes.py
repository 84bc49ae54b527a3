"""What a scenario changes in a fitted problem."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from . import checking as check
from .file import located_data, toml_entries
from .parts import Experiment
from .problem import data_entries


@dataclass(frozen=True)
class Changes(Experiment):
    data: Any = ()  # becomes a tuple of Data, which give inputs

    def __post_init__(self) -> None:
        super().__post_init__()
        check.assign(self, data=data_entries(self.data))

    def __bool__(self) -> bool:
        return any((self.conditions, self.constants, self.domain, self.data))

    @classmethod
    def of(cls, changes: Any) -> "Changes":
        """From a table, or from the path of a TOML file."""
        if not isinstance(changes, str | PathLike):
            return check.build(cls, changes, "changes")
        entries = toml_entries(path := Path(changes))
        return check.build(cls, entries | {"data": located_data(entries, path)}, str(path))
