"""Before measuring: the standard errors that readings would give, and where more sensors would help most."""

from .planning import design
from .result import Design

__all__ = ["Design", "design"]
