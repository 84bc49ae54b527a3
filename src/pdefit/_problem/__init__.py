"""What the user states: plain, checked, immutable values."""

from .completeness import (
    conditions_along,
    free_edges,
    is_singular,
    orders,
    require_conditions,
    require_forward,
    require_values,
)
from .file import read_problem
from .model import Model, Relation, Sensor
from .parts import Column, Data, Experiment, Lookup, Settings, Unknown
from .problem import Problem, declared_name
from .sampling import MAX_VALUES, sample_points, sample_reads

__all__ = [
    "MAX_VALUES",
    "Column",
    "Data",
    "Experiment",
    "Lookup",
    "Model",
    "Problem",
    "Relation",
    "Sensor",
    "Settings",
    "Unknown",
    "conditions_along",
    "declared_name",
    "free_edges",
    "is_singular",
    "orders",
    "read_problem",
    "require_conditions",
    "require_forward",
    "require_values",
    "sample_points",
    "sample_reads",
]
