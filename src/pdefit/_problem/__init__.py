"""What the user states: plain, checked, immutable values."""

from .changes import Changes
from .completeness import (
    conditions_along,
    free_edges,
    is_singular,
    orders,
    require_conditions,
    require_forward,
    require_values,
    starts_needed,
    unstated_starts,
)
from .file import read_problem
from .joints import laid_out
from .layout import Layout
from .materials import Contact
from .model import Model, Relation, Sensor, given_value, lone_unknown
from .parts import Column, Data, Experiment, Lookup, Settings, Unknown
from .problem import Problem, declared_name
from .sampling import MAX_VALUES, sample_points, sample_reads

__all__ = [
    "MAX_VALUES",
    "Changes",
    "Column",
    "Contact",
    "Data",
    "Experiment",
    "Layout",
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
    "given_value",
    "is_singular",
    "laid_out",
    "lone_unknown",
    "orders",
    "read_problem",
    "require_conditions",
    "require_forward",
    "require_values",
    "sample_points",
    "sample_reads",
    "starts_needed",
    "unstated_starts",
]
