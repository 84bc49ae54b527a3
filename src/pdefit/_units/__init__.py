"""Units: what the names of a problem are measured in, and how numbers are converted. Pint loads on demand."""

from .analysis import Analysis, Conversion, Stated
from .measures import Measure, measure, split_quantity, symbol
from .spelling import pretty
from .terms import Terms

__all__ = [
    "Analysis",
    "Conversion",
    "Measure",
    "Stated",
    "Terms",
    "measure",
    "pretty",
    "split_quantity",
    "symbol",
]
