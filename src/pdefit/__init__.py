"""Inverse PDE problems from measurements, with physics-informed neural networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._batch import fit_many
    from ._choosing.comparison import Comparison
    from ._compare import compare
    from ._design import Design, design
    from ._errors import InputError
    from ._fit import fit, solve
    from ._forward.solution import Solution
    from ._problem import Data, Problem, Settings, Unknown
    from ._records import Check, Estimate
    from ._result import Result, load
    from ._simulate import simulate

__all__ = [
    "Check",
    "Comparison",
    "Data",
    "Design",
    "Estimate",
    "InputError",
    "Problem",
    "Result",
    "Settings",
    "Solution",
    "Unknown",
    "compare",
    "design",
    "fit",
    "fit_many",
    "load",
    "simulate",
    "solve",
]

# Names load on first use, because importing JAX takes longer than a small fit.
_HOMES = {
    "._batch": ("fit_many",),
    "._choosing.comparison": ("Comparison",),
    "._compare": ("compare",),
    "._design": ("Design", "design"),
    "._errors": ("InputError",),
    "._fit": ("fit", "solve"),
    "._forward.solution": ("Solution",),
    "._problem": ("Data", "Problem", "Settings", "Unknown"),
    "._records": ("Check", "Estimate"),
    "._result": ("Result", "load"),
    "._simulate": ("simulate",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module 'pdefit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
