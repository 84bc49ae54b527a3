"""An outcome's figures, drawn without pyplot and so with no global state."""

from ..._records import Outcome
from ..traces import Curves
from .canvas import Picture
from .estimates import correlation_figures, history_figures
from .fields import field_figures, function_figures
from .readings import residual_figures, sensor_figures

__all__ = ["Picture", "figures"]


def figures(outcome: Outcome, curves: Curves) -> dict[str, dict[str, Picture]]:
    """Every figure that the outcome has the content for, by section and then by name."""
    return {
        "functions": function_figures(outcome),
        "sensors": sensor_figures(outcome.traces, outcome.labels, curves),
        "field": field_figures(outcome),
        "residuals": residual_figures(outcome.traces, outcome.labels),
        "correlations": correlation_figures(outcome.correlations),
        "history": history_figures(outcome),
    }
