"""The loop of residuals, optimum, noise model and refinement, and the judgement of where it ends."""

from .assessment import assess
from .attempts import train
from .baseline import fit_readings_alone
from .journal import Journal
from .screening import screen

__all__ = ["Journal", "assess", "fit_readings_alone", "screen", "train"]
