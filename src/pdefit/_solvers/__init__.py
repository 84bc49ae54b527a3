"""Which solver runs, whose numbers stand, and when the readings call for a second fit."""

from .handover import best_fit
from .refits import censored_fit

__all__ = ["best_fit", "censored_fit"]
