"""A problem's parts as strict JSON values."""

import dataclasses
import datetime
import math
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .parts import Data, Lookup


def plain(value: Any) -> Any:
    """Dataclasses become tables without their defaults; infinities and dates become texts."""
    if isinstance(value, Data) and value.file is not None:
        value = dataclasses.replace(value, file=_source(value.file))
    if isinstance(value, Lookup):
        source = {} if value.file is None else {"file": _source(value.file)}
        return {**source, "from": plain(value.argument), "to": plain(value.to)}
    if dataclasses.is_dataclass(value):
        entries = ((field, plain(getattr(value, field.name))) for field in dataclasses.fields(value))
        return {field.name: entry for field, entry in entries if entry != plain(_default(field))}
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, Mapping):
        if hasattr(value, "geometry") and "mesh" in value:
            value = {**value, "mesh": _source(value["mesh"])}
        return {str(key): plain(entry) for key, entry in value.items()}
    return [plain(entry) for entry in value] if isinstance(value, Iterable) else str(value)


def _default(field: dataclasses.Field[Any]) -> Any:
    if field.default_factory is not dataclasses.MISSING:
        return field.default_factory()
    return None if field.default is dataclasses.MISSING else field.default


def _source(file: Any) -> str:
    """A file's bare name, or the type of readings in memory. A saved fit is shared, so it says no more."""
    return Path(file).name if isinstance(file, str | PathLike) else f"({type(file).__name__} in memory)"
