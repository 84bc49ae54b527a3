"""What every solver shares with the statistics above it: the unknowns, the readings and one protocol."""

from .journal import Journal, OutOfTime, stopped_by
from .observations import Observations
from .protocol import Change, Forward, Prediction
from .unknowns import Unknowns

__all__ = [
    "Change",
    "Forward",
    "Journal",
    "Observations",
    "OutOfTime",
    "Prediction",
    "Unknowns",
    "stopped_by",
]
