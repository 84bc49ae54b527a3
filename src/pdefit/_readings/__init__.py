"""Files and frames to the readings of each experiment."""

from .experiments import read
from .extent import spelled
from .groups import by_column
from .points import read_points
from .records import Input, Readings, Run, Series

__all__ = ["Input", "Readings", "Run", "Series", "by_column", "read", "read_points", "spelled"]
