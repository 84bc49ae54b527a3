"""The loop of residuals, optimum, noise model and refinement, and the judgement of where it ends."""

from .assessment import assess
from .attempts import INTERRUPTED, train
from .baseline import fit_readings_alone
from .checkpoint import Checkpoint
from .journal import Journal
from .screening import screen

__all__ = ["INTERRUPTED", "Checkpoint", "Journal", "assess", "fit_readings_alone", "screen", "train"]
