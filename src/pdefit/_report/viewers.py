"""The data behind the page's two interactive parts: a trace to zoom, and a field to step through time."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.image import imsave

from .._records import Outcome, Trace
from .escaping import printable
from .figures.canvas import COLOURS, evenly, limits
from .figures.fields import MOST_EXPERIMENTS
from .grids import grid, region_of, true_aspect
from .traces import Curves, along, shown, signal_to_noise
from .wording import state_name

_MOST_READINGS = 200_000  # 17 bytes each on the page
_MOST_CURVES = 100  # each takes some milliseconds to evaluate
_FRAMES = 21


def base64_text(content: bytes) -> str:
    return base64.b64encode(content).decode("ascii")


def zoomable(traces: Sequence[Trace], curves: Curves) -> list[dict[str, Any]]:
    """Each trace that follows one coordinate, as float32 differences from its first reading."""
    views = []
    for trace in traces:
        if coordinate := along(trace):
            rows = shown(trace, max(20, _MOST_READINGS // len(traces)))
            columns = np.stack([trace.points[coordinate][rows], trace.values[rows], trace.fitted[rows]])
            origin = columns[[0, 1, 1], :1]
            curve = np.array((len(traces) <= _MOST_CURVES and curves(trace)) or ((), ()))
            kinds = np.where(trace.spikes, 2, trace.held_out)[rows].astype(np.uint8)
            views.append(
                {
                    "name": printable(trace.name),
                    "along": coordinate,
                    "count": trace.values.size,
                    "origin": origin.ravel().tolist(),
                    "columns": _packed(columns - origin),
                    "curve": _packed(curve - origin[:2]),
                    "signal": signal_to_noise(trace),
                    "kinds": base64_text(kinds.tobytes()),
                }
            )
    return views


def _packed(values: np.ndarray) -> str:
    with np.errstate(over="ignore"):
        return base64_text(values.astype("<f4").tobytes())


def films(outcome: Outcome) -> list[dict[str, Any]]:
    """Frames of each state over its first two coordinates, along the last, on one colour scale."""
    found = []
    for experiment, field in evenly(list(outcome.solutions.items()), MOST_EXPERIMENTS):
        if len(field.domain) < 3:
            continue
        across, up, *others, last = field.domain
        count = 96 if region_of(field) else 48  # a region's outline cuts through the cells
        at = grid(field.domain, {last: _FRAMES, up: count, across: count}, linear=(across, up))
        place = "".join(f"{name} = {at[name]:.4g}, " for name in others)
        for state, values in field.values(**at).items():
            low, high = limits(values)
            found.append(
                {
                    "name": state_name(state, experiment),
                    "axes": [(name, *field.domain[name]) for name in (across, up)],
                    "aspect": true_aspect({name: field.domain[name] for name in (across, up)}) or 1.0,
                    "limits": (low, high),
                    "colours": [to_hex(colour) for colour in colormaps[COLOURS](np.linspace(0, 1, 9))],
                    "frames": [
                        (f"{place}{last} = {moment:.4g}", _image(frame, low, high))
                        for moment, frame in zip(at[last].flat, values, strict=True)
                    ],
                }
            )
    return found


def _image(values: np.ndarray, low: float, high: float) -> str:
    buffer = io.BytesIO()
    imsave(buffer, values, low, high, COLOURS, "png", "lower")
    return base64_text(buffer.getvalue())
