"""Files and frames to the readings of each experiment."""

from .experiments import read
from .records import Readings, Run, Series

__all__ = ["Readings", "Run", "Series", "read"]
