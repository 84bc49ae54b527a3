"""What the user states: plain, checked, immutable values."""

from .model import Model, Relation, Sensor
from .parts import Column, Data, Experiment, Settings, Unknown
from .problem import Problem, read_problem

__all__ = [
    "Column",
    "Data",
    "Experiment",
    "Model",
    "Problem",
    "Relation",
    "Sensor",
    "Settings",
    "Unknown",
    "read_problem",
]
