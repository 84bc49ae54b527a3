"""The reference simulator: the method of lines on SciPy, for ODEs and one space dimension."""

from .cross_check import cross_check
from .plan import Request, Unsolved, make_plan, require_one_axis
from .refine import Accuracy, solve_to

__all__ = ["Accuracy", "Request", "Unsolved", "cross_check", "make_plan", "require_one_axis", "solve_to"]
