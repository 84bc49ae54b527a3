"""Files and frames to the readings of each experiment.

Only the records are here, so that a saved fit opens without the readers. `experiments.read` makes them.
"""

from .records import Input, Readings, Run, Series

__all__ = ["Input", "Readings", "Run", "Series"]
