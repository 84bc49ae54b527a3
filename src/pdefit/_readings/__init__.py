"""Files and frames to the readings of each experiment."""

from .experiments import read
from .points import read_points
from .records import Readings, Run, Series

__all__ = ["Readings", "Run", "Series", "read", "read_points"]
