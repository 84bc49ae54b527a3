"""The optional packages that make a region."""

from importlib import import_module
from typing import Any

from .._errors import InputError


def package(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            f"This [region] needs the package {name}. Install it with: pip install 'pdefit[shapes]'"
        ) from None
