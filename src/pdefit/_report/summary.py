"""The JSON object that `--json` prints and `result.json` holds."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from .._records import Outcome
from .grids import grid, region_for

FORMAT = 2


def summarize(outcome: Outcome) -> dict[str, Any]:
    traces = outcome.traces
    summary: dict[str, Any] = _strict(
        {
            "format": FORMAT,
            "kind": outcome.kind,
            "valid": outcome.valid,
            "seconds": outcome.seconds,
            "numerical_error": outcome.numerical_error,
            "solver": outcome.solver,
            "rivals": outcome.rivals,
            "params": {name: asdict(estimate) for name, estimate in outcome.params.items()},
            "derived": {name: asdict(estimate) for name, estimate in outcome.derived.items()},
            "units": {name: unit for name, unit in outcome.labels.units.items() if name.isidentifier()},
            "checks": [asdict(check) for check in outcome.checks],
            "correlations": outcome.correlations,
            "noise": {trace.name: trace.noise for trace in traces},
            "relative_noise": [trace.name for trace in traces if trace.relative],
            "offsets": {trace.name: asdict(trace.offset) for trace in traces if trace.offset},
            "functions": {name: function_summary(outcome, name) for name in outcome.functions},
            "understood": outcome.understood,
            "details": outcome.details,
        }
    )
    return summary


def function_summary(outcome: Outcome, name: str) -> dict[str, Any]:
    """An unknown function's range and precision, over a regular grid of its arguments."""
    function = outcome.functions[name]
    domain = function.domain
    region = region_for(function, outcome.solutions)
    counts = dict.fromkeys(domain, {1: 101, 2: 21}.get(len(domain), 7))
    at = grid(domain, counts, region.coordinates if region else ())
    if region and (inside := region.contains(at)).any():
        *columns, inside = np.broadcast_arrays(*at.values(), inside)
        at = {argument: column[inside] for argument, column in zip(at, columns, strict=True)}
    (band,) = function.bands(**at).values()
    return {
        "of": list(domain),
        "unit": outcome.labels.unit(name),
        "domain": dict(domain),
        "identifiable": function.identifiable,
        "min": band.value.min(),
        "max": band.value.max(),
        "mean": band.value.mean(),
        "half_width": np.median(band.high - band.low) / 2 if function.identifiable else None,
        "informed_share": function.informed(**at).mean(),
    }


def _strict(value: Any) -> Any:
    """Plain JSON values, with null for what is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _strict(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
